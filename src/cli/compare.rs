//! `yarnsim compare`

use super::AsExpected;
use super::sweep::SweepOptions;
use crate::experiment::sweep::{Axis, Command, axis};
use crate::model::error::{Error, Result};
use crate::policies::Policies;
use clap::{ArgGroup, Args};

#[derive(Args)]
#[command(group = ArgGroup::new("compared").required(true))]
pub struct Arguments {
    /// The victim policies, the baseline first
    #[arg(long, value_name = "A,B,...", group = "compared")]
    policies: Vec<String>,
    /// Policies for the order of applications, the baseline first; `default` is the queue's own
    #[arg(long, value_name = "A,B,...", group = "compared")]
    app_orders: Vec<String>,
    /// Policies for the choice of node, the baseline first; `default` is the scheduler's own
    #[arg(long, value_name = "A,B,...", group = "compared")]
    node_choices: Vec<String>,
    /// Policies for an AM's answer to a warning, the baseline first; `default` is each AM's own
    #[arg(long, value_name = "A,B,...", group = "compared")]
    am_answers: Vec<String>,
    /// Hadoop configuration folders or files, the baseline first
    #[arg(long = "confs", value_name = "DIR,DIR,...", group = "compared")]
    configurations: Vec<String>,
    /// Some of the scenario's [variants], the baseline first
    #[arg(long, value_name = "A,B,...", group = "compared")]
    variants: Vec<String>,
    #[command(flatten)]
    options: SweepOptions,
}

pub fn execute(arguments: &Arguments, policies: &Policies) -> Result<AsExpected> {
    let choices = [
        ("--policies", axis::POLICY, &arguments.policies),
        ("--app-orders", "app_order.policy", &arguments.app_orders),
        ("--node-choices", "node_choice.policy", &arguments.node_choices),
        ("--am-answers", "am_answer.policy", &arguments.am_answers),
        ("--confs", axis::CONF, &arguments.configurations),
        ("--variants", axis::VARIANT, &arguments.variants),
    ];
    let (option, key, lists) = choices.into_iter().find(|(.., lists)| !lists.is_empty()).expect("clap requires one");
    let axis = Axis::listed(option, key, &lists.join(","))?;
    if axis.values.len() < 2 {
        return Err(Error::Input(format!("{option} needs at least two to compare, with a comma between them")));
    }
    arguments.options.execute(Command::Compare, vec![axis], None, policies)
}
