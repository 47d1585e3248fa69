//! Which of an application's stages or requests need another look, so that the thousands of others cost nothing.

use super::ByStage;

pub struct Changed {
    is_listed: ByStage<bool>,
    listed: ByStage<usize>,
}

impl Changed {
    pub fn all(count: usize) -> Changed {
        Changed { is_listed: smallvec::smallvec![true; count], listed: (0..count).collect() }
    }

    pub fn mark(&mut self, index: usize) {
        if !std::mem::replace(&mut self.is_listed[index], true) {
            self.listed.push(index);
        }
    }

    pub fn mark_all(&mut self) {
        *self = Changed::all(self.is_listed.len());
    }

    /// The indices that have been marked since the last call, in order.
    pub fn take(&mut self) -> ByStage<usize> {
        let mut listed = std::mem::take(&mut self.listed);
        if listed.len() > 1 {
            listed.sort_unstable();
        }
        listed.iter().for_each(|&index| self.is_listed[index] = false);
        listed
    }
}
