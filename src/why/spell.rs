//! What an application can wait for, and a spell of waiting for one such thing.

use super::priorities::Overtaking;
use super::world::World;
use crate::model::ids::{AppId, NodeId, QueueId};
use crate::model::job::AppSpec;
use crate::model::protocol::{Answer, Decision, Grant};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use crate::rm::diagnostics::Obstacle;
use std::ops::Range;
use std::sync::Arc;

/// Room that an application could have used went to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Passing {
    pub grant: Grant,
    /// If they are in different queues: the siblings above this one and the other, with what each held and was due.
    pub queues: Option<[(QueueId, Resource, Resource); 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    Scheduler(Obstacle),
    /// The application lacks only room, and has been passed over since its last container.
    Behind(Passing),
    /// All that its tasks hold is held by reducers, which wait for the maps that wait.
    OwnReducers {
        held: Resource,
        may_give_up: bool,
    },
    /// The application lacks room, and nodes of this group have been ordered.
    NodesStarting(usize),
    AmStart,
    /// The application's containers have been allocated, and the AM has yet to collect them.
    Collecting,
    Asking,
    /// The AM has had time to ask.
    NotAsking(&'static str),
    /// A gang has given back what it had gathered, and asks for nothing for a while.
    GangBackOff {
        timeout: Millis,
    },
    /// A container of its own was on a node that has failed, and nobody has heard.
    Stranded {
        node: NodeId,
        is_am: bool,
    },
}

#[derive(Clone)]
pub struct Spell {
    pub app: AppId,
    pub queue: QueueId,
    pub time: Range<Millis>,
    pub wait: Wait,
    /// Whether the application lacked more than one container.
    pub wants_many: bool,
    pub spec: Arc<AppSpec>,
    /// The sizes that the application lacked at the start, before any rounding.
    pub sizes_asked: Vec<Resource>,
    pub overtaking: Option<Overtaking>,
    /// The containers that the application was allocated meanwhile.
    pub containers: u64,
    pub setup: Arc<Setup>,
}

pub fn grants_in(answer: &Answer) -> Vec<Grant> {
    let grant = |decision: &Decision| if let Decision::Allocated(grant) = *decision { Some(grant) } else { None };
    answer.decisions.iter().filter_map(grant).collect()
}

impl Passing {
    /// Whether the first of `grants`, which are the rest of one answer, took room that the application could have used.
    pub fn find(world: &mut World, app: AppId, leaf: QueueId, grants: &[Grant]) -> Option<Passing> {
        let grant = grants[0];
        // The RM's books already hold all of these grants, so their room is given back for the question.
        let taken = grants.iter().filter(|it| it.node == grant.node).map(|it| it.size).sum();
        let is_served = grants.iter().any(|grant| grant.app == app);
        let is_passed_over = !is_served && world.manager.could_have_used(app, grant.node, taken);
        is_passed_over.then(|| Passing { grant, queues: siblings(world, leaf, grants) })
    }
}

/// The two siblings at which the paths to `leaf` and to the first grant's leaf divide, as they stood before the grants.
fn siblings(world: &World, leaf: QueueId, grants: &[Grant]) -> Option<[(QueueId, Resource, Resource); 2]> {
    let (setup, manager) = (&world.setup, &world.manager);
    let is_below = |leaf: QueueId, queue: QueueId| setup.up_from(leaf).any(|above| above == queue);
    let side = |own: QueueId, other: QueueId| {
        let queue = setup.up_from(own).take_while(|&queue| !is_below(other, queue)).last()?;
        let (held, due) = manager.holding(queue, grants[0].node);
        let is_its = |grant: &&Grant| manager.queue_of(grant.app).is_some_and(|leaf| is_below(leaf, queue));
        Some((queue, held - grants.iter().filter(is_its).map(|grant| grant.size).sum(), due))
    };
    let other = manager.queue_of(grants[0].app)?;
    Some([side(leaf, other)?, side(other, leaf)?])
}
