//! Amounts in the scheduler's own units, so that the arithmetic can be checked.

use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::rm::diagnostics::{Fit, Sum};

#[derive(Clone, Copy)]
pub struct Amounts<'a>(pub &'a Setup);

impl Amounts<'_> {
    fn unit(&self, resource: usize) -> &str {
        if resource == 0 { "MB" } else { &self.0.resource_names[resource] }
    }

    /// The first scheduled resource of which `amount` has more than `limit`, or else memory.
    pub fn exceeding(&self, amount: Resource, limit: Resource) -> usize {
        (0..self.0.scheduled_dimensions()).find(|&index| amount.0[index] > limit.0[index]).unwrap_or(0)
    }

    pub fn one(&self, amount: Resource, resource: usize) -> String {
        format!("{} {}", amount.0[resource], self.unit(resource))
    }

    /// Memory, and each other scheduled resource of which there is any.
    pub fn all(&self, amount: Resource) -> String {
        let resources = (0..self.0.scheduled_dimensions()).filter(|&index| index == 0 || amount.0[index] != 0);
        let parts: Vec<String> = resources.map(|index| self.one(amount, index)).collect();
        if parts.len() == 1 { parts.concat() } else { format!("<{}>", parts.join(", ")) }
    }

    /// Both amounts, by memory alone if `due` has nothing else, as under the `fair` policy.
    pub fn against(&self, held: Resource, due: Resource) -> [String; 2] {
        let is_memory_only = due.0[1..].iter().all(|&amount| amount == 0);
        [held, due].map(|amount| if is_memory_only { self.one(amount, 0) } else { self.all(amount) })
    }

    pub fn sum(&self, Sum { used, asked, limit }: Sum) -> String {
        let index = self.exceeding(used + asked, limit);
        let sign = if (used + asked).0[index] > limit.0[index] { ">" } else { "against" };
        format!("{} used + {} asked {sign} {}", used.0[index], asked.0[index], self.one(limit, index))
    }

    pub fn fit(&self, Fit { asked, node, free, .. }: Fit) -> String {
        let index = self.exceeding(asked, free);
        let sign = if asked.0[index] > free.0[index] { ">" } else { "<=" };
        format!("{} asked {sign} {} free on {node}", asked.0[index], self.one(free, index))
    }
}
