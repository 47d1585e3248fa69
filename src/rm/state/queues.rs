//! The tree of queues, which grows as applications are placed and takes new settings from an operator.

use crate::model::ids::QueueId;
use crate::model::protocol::Submission;
use crate::model::queue::QueueSettings;
use crate::model::queue_mapping::Directory;
use crate::model::settings::Setup;
use crate::queue_tree::{Applicant, Destination, Tree, destination};
use std::sync::Arc;

/// The configuration of the queues, templates included. It answers only for a path that an application has led to.
pub struct QueueConfiguration {
    queues: Arc<[QueueSettings]>,
    directory: Directory,
}

impl QueueConfiguration {
    /// Also returns what a ResourceManager knows when it starts: no node, no event, and only the declared queues.
    pub fn split_from(scenario: &Setup) -> (QueueConfiguration, Setup) {
        let (nodes, groups, autoscalers, data_nodes, racks, events, services_by_group) = Default::default();
        let mut known = Setup {
            nodes,
            groups,
            autoscalers,
            data_nodes,
            racks,
            events,
            services_by_group,
            ..scenario.with_queues(&[])
        };
        let directory = std::mem::take(&mut known.placement.directory);
        let configuration = QueueConfiguration { queues: scenario.queues.as_slice().into(), directory };
        for id in scenario.queue_ids().filter(|&id| !scenario.queues[id].is_dynamic) {
            configuration.add_to(&mut known, id);
        }
        (configuration, known)
    }

    /// The leaf for an application, or why Hadoop refuses it. A leaf that is new is added to `known`, with any parent
    /// that it lacks, and the scheduler may then create it. `exists` says which dynamic queues it has created so far.
    pub fn place(
        &self,
        known: &mut Arc<Setup>,
        submission: &Submission,
        exists: &dyn Fn(QueueId) -> bool,
    ) -> Result<QueueId, String> {
        let tree = Tree { queues: &known.queues, directory: &known.placement.directory, exists };
        let applicant = Applicant::new(known, &submission.user, &submission.name, &submission.queue);
        let path = match destination(known, &tree, &applicant)? {
            Destination::Leaf(leaf) => return Ok(leaf),
            Destination::New(path) => path,
        };
        let leaf = self.directory.find(&path).filter(|leaf| self.queues[leaf.0 as usize].is_leaf());
        let leaf = leaf.ok_or_else(|| format!("an earlier application has kept {path} from being created"))?;
        self.add_to(Arc::make_mut(known), leaf);
        Ok(leaf)
    }

    fn add_to(&self, known: &mut Setup, id: QueueId) {
        let settings = &self.queues[id.0 as usize];
        if known.placement.directory.find(&settings.path).is_some() {
            return;
        }
        if let Some(parent) = settings.parent {
            self.add_to(known, parent);
            known.queues[parent].children.push(id);
        }
        // Ids are shared with the simulation, so one that is passed over stays as a nameless parent without children.
        let (shares, blank) = (settings.shares.clone(), QueueSettings::new("", Some(QueueId::ROOT)));
        let unused = QueueSettings { is_parent: true, is_dynamic: true, shares, ..blank };
        known.queues.resize(known.queues.len().max(id.0 as usize + 1), unused);
        known.queues[id] = QueueSettings { children: Vec::new(), ..settings.clone() };
        known.placement.directory.insert(id, &settings.path, self.directory.limits(id));
        known.placement.directory.note_capacity(id, settings);
    }

    /// Takes new settings for the same paths, and returns `known` with them.
    pub fn replace(&mut self, queues: &Arc<[QueueSettings]>, known: &Setup) -> Setup {
        self.queues = Arc::clone(queues);
        let mut known = known.clone();
        for (own, new) in known.queues.iter_mut().zip(queues.iter()).filter(|(own, new)| own.path == new.path) {
            *own = QueueSettings { children: std::mem::take(&mut own.children), ..new.clone() };
        }
        known.queue_ids().for_each(|id| known.placement.directory.note_capacity(id, &known.queues[id]));
        known
    }
}
