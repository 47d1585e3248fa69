//! What the help says beyond the options, and the same for a shell.

use crate::policies::Policies;
use clap::{Arg, Command};
use clap_complete::Shell;

/// Each is shown under the subcommand that it starts with, and those with `true` in the first help too.
const EXAMPLES: &[(bool, &str)] = &[
    (true, "init > my.toml"),
    (false, "init --conf /etc/hadoop/conf --trace apps.json > my.toml"),
    (true, "run my.toml"),
    (false, "run my.toml --policy user-balanced --set preemption.max_wait_before_kill=5s"),
    (false, "run out/my/manifest.json --out again"),
    (true, "replay history --conf /etc/hadoop/conf"),
    (false, "replay rm.log.gz spark-events --nodes nodes.json --out out/today"),
    (true, "why out/my"),
    (false, "why out/my --app report"),
    (false, "why out/my --container 40"),
    (false, "why out/my --queue prod"),
    (false, "check scenarios"),
    (false, "check checks --conf hadoop-conf --baseline checks/baseline.txt --junit junit.xml"),
    (false, "diverge my.toml hadoop user-balanced"),
    (true, "compare my.toml --policies hadoop,user-balanced --seeds 10"),
    (false, "compare my.toml --confs etc/today,etc/proposed --seeds 10"),
    (false, "compare my.toml --variants fixed,autoscaled,spot --seeds 10"),
    (false, "sweep my.toml --vary policy=hadoop,user-balanced --vary nodes.0.count=50,100 --seeds 10"),
    (false, "sweep my.toml --vary nodes.0.count=50,100 --seeds 30 --shard 0/2 --out a"),
    (true, "tune my.toml --minimize nodes.0.count --require 'wait_p95_s<=300'"),
    (false, "tune my.toml --conf /etc/hadoop/conf --minimize queues.prod.wait_p95_s"),
    (false, "tune my.toml --minimize cost --minimize job_time_p95_s --vary nodes.0.count=10..200"),
    (false, "simplify my.toml --keep verdict=livelock --out small.toml"),
    (false, "simplify my.toml --keep 'queues.prod.reclaim_max_s>=10m' --out starved.toml"),
    (false, "merge a b --out all"),
    (true, "lint --conf /etc/hadoop/conf"),
    (false, "lint my.toml --json"),
    (false, "decide out/my/snapshot.json --policy heaviest-user"),
    (false, "trace info day.tsv"),
    (false, "trace convert day.tsv --out day.csv"),
    (false, "trace convert history --anonymize --out shared.jsonl.gz"),
    (false, "trace generate workloads/mixed.toml --max-jobs 1000 --out jobs.csv"),
    (false, "export my.toml --out conf"),
    (false, "lockstep my.toml --engine scripts/hadoop/engine"),
    (false, "schema > scenario.schema.json"),
    (false, "completions bash > ~/.local/share/bash-completion/completions/yarnsim"),
    (false, "completions fish > ~/.config/fish/completions/yarnsim.fish"),
];

const EXIT_STATUS: &str = "\
Exit status: 0 fine, 1 an expectation, a baseline or a requirement was broken, or two things differ,
2 bad input or usage, 3 a fault in the tool, a policy or an engine.";

fn examples(is_shown: impl Fn(bool, &str) -> bool) -> String {
    let shown = EXAMPLES.iter().filter(|&&(is_first, line)| is_shown(is_first, line));
    shown.fold("Examples:".into(), |text, (_, line)| format!("{text}\n  yarnsim {line}"))
}

pub fn with_examples(top: Command) -> Command {
    fn below(command: Command, parents: &str) -> Command {
        let words = format!("{parents}{} ", command.get_name());
        command.after_help(examples(|_, line| line.starts_with(&words))).mut_subcommands(|inner| below(inner, &words))
    }
    top.after_help(format!("{}\n\n{EXIT_STATUS}", examples(|is_first, _| is_first)))
        .mut_subcommands(|command| below(command, ""))
}

/// The help lists the policies of whichever crate this is built into.
pub fn with_policy_names(top: Command, policies: &Policies) -> Command {
    let names = policies.names().join(", ");
    top.mut_subcommands(|subcommand| {
        let off = if subcommand.get_name() == "decide" { "" } else { "none, " };
        subcommand.mut_args(|argument: Arg| match argument.get_help() {
            Some(help) if ["policy", "policies"].contains(&argument.get_id().as_str()) => {
                let help = format!("{help}: {off}{names}, or exec:COMMAND");
                argument.help(help)
            }
            _ => argument,
        })
    })
}

pub fn completions(shell: Shell, mut top: Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut top, "yarnsim", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn top() -> Command {
        crate::cli::command(&Policies::default())
    }

    #[test]
    fn every_example_parses() {
        for (_, line) in EXAMPLES {
            let words = line.split(' ').take_while(|&word| word != ">");
            top().try_get_matches_from(["yarnsim"].into_iter().chain(words)).unwrap_or_else(|error| panic!("{error}"));
        }
    }

    #[test]
    fn every_subcommand_shows_an_example() {
        let top = top();
        for command in top.get_subcommands().flat_map(|command| command.get_subcommands().chain([command])) {
            let (name, help) = (command.get_name(), command.get_after_help().unwrap().to_string());
            assert!(help.contains(&format!(" {name} ")), "add an example of `{name}`");
        }
    }
}
