//! `oracle`: the rules of `least-waste`, given the truth about each task in place of estimates. No cluster could run it.

use super::in_order;
use super::least_waste::{Exit, Forecast, Forecaster, Planner, seconds_until_kill};
use crate::model::error::Result;
use crate::model::foresight::{Foresight, Prospect, WhenWarned};
use crate::model::settings::ORACLE;
use crate::model::time::seconds;
use crate::policy::{Holding, Params, Round, Victim, VictimPolicy};

pub struct Oracle(Planner);

impl Oracle {
    pub fn new(params: &Params) -> Result<Oracle> {
        Planner::new(ORACLE, params).map(Oracle)
    }
}

impl VictimPolicy for Oracle {
    fn choose(&mut self, _: &Round) -> Result<Vec<Victim>> {
        Err(super::lacks_foresight("the oracle"))
    }

    fn choose_with_foresight(&mut self, round: &Round, foresight: &dyn Foresight) -> Result<Vec<Victim>> {
        Ok(self.0.choose(round, &Truth(foresight)))
    }
}

struct Truth<'a>(&'a dyn Foresight);

impl Forecaster for Truth<'_> {
    const IS_EXACT: bool = true;

    fn forecast(&self, round: &Round, tasks: &[Holding], _urgency: f64) -> Vec<Forecast> {
        let prospects = in_order::prospects(tasks, self.0);
        let forecast = |task: &Holding| match prospects.get(&task.id) {
            Some(prospect) => foresee(round, task, prospect),
            // Without a prospect, a warned container is on its way out, and any other has yet to be collected.
            None if task.warned.is_some() => Forecast::new(Exit::Leave, 0.0, 0.0),
            None => Forecast::kill(0.0, seconds_until_kill(round, task)),
        };
        tasks.iter().map(forecast).collect()
    }
}

fn foresee(round: &Round, task: &Holding, prospect: &Prospect) -> Forecast {
    let (at_risk, until_kill) = (seconds(prospect.at_risk), seconds_until_kill(round, task));
    let remaining = prospect.ends.map_or(f64::INFINITY, |ends| seconds(ends.saturating_sub(round.now())));
    let ends_in_time = remaining <= until_kill;
    let forecast = match prospect.when_warned {
        WhenWarned::IsReleased => Forecast::new(Exit::Release, at_risk, 0.0),
        WhenWarned::EndsOrIsReleased if !ends_in_time => Forecast::new(Exit::Release, at_risk, 0.0),
        WhenWarned::Saves { leaving, restoring } if round.can_spare() || seconds(leaving) <= until_kill => {
            Forecast::new(Exit::Leave, seconds(leaving + restoring), seconds(leaving))
        }
        // Where a choice is final, a task that ends in time pays the debt for nothing.
        _ if ends_in_time && !round.can_spare() => Forecast::new(Exit::Leave, 0.0, remaining),
        when_warned => {
            Forecast { ignores_warnings: when_warned == WhenWarned::RunsOn, ..Forecast::kill(at_risk, until_kill) }
        }
    };
    Forecast { remaining, ..forecast }
}
