//! Colour, progress bars and completions.

use crate::harness::{Sandbox, YARNSIM, project_file};

const ESCAPE: char = '\u{1b}';
const BAR: char = '░';

fn commands_with_progress() -> [Vec<String>; 3] {
    let scenario = project_file("scenarios/yarn-2022.toml");
    [&["run"][..], &["check"], &["sweep", "--vary", "nodes.0.vcores=32,64"]]
        .map(|words| words.iter().chain([&scenario.as_str()]).map(|&word| word.into()).collect())
}

#[test]
fn off_a_terminal_there_is_no_colour_and_no_bar() {
    for arguments in commands_with_progress().into_iter().chain([vec!["--help".into()], vec!["--no-such".into()]]) {
        let sandbox = Sandbox::new();
        let output = sandbox.command(YARNSIM).args(&arguments).env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!text.is_empty() && !text.contains([ESCAPE, BAR, '\r']), "{arguments:?}: {text}");
    }
}

fn on_a_terminal(arguments: &[String], no_color: &str) -> String {
    let sandbox = Sandbox::new();
    let mut python = sandbox.command("python3");
    python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", YARNSIM]).args(arguments);
    python.env("TERM", "xterm").env("NO_COLOR", no_color).env_remove("CLICOLOR_FORCE").env_remove("CLICOLOR");
    String::from_utf8(python.output().unwrap().stdout).unwrap()
}

/// Of the sequences that start with `ESC [`, those that set a style end in `m`.
fn has_colour(text: &str) -> bool {
    text.split(ESCAPE).skip(1).any(|rest| rest.chars().find(char::is_ascii_alphabetic) == Some('m'))
}

#[test]
#[ignore = "needs Python"]
fn a_terminal_gets_bars_and_colour_unless_no_color_is_set() {
    for arguments in [["--help".to_string()], ["--no-such".into()]] {
        assert!(has_colour(&on_a_terminal(&arguments, "")) && !has_colour(&on_a_terminal(&arguments, "1")));
    }
    for arguments in commands_with_progress() {
        assert!(on_a_terminal(&arguments, "").contains([BAR, '█']), "{arguments:?}");
        assert!(!has_colour(&on_a_terminal(&arguments, "1")), "{arguments:?}");
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    let complete = |words: &str| {
        let call = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _yarnsim yarnsim "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[@]}""#;
        sandbox.shell(&format!("eval \"$(yarnsim completions bash)\"; COMP_WORDS=({words}); {call}")).stdout
    };
    assert_eq!(complete("yarnsim swe"), "sweep\n");
    assert_eq!(complete("yarnsim trace convert --skip"), "--skip-bad-rows\n");
}
