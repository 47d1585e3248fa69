//! Merges streams of applications by submit time.

use crate::model::error::Result;
use crate::model::job::AppSpec;
use crate::model::time::Millis;
use std::collections::BTreeMap;

pub type Apps = Box<dyn Iterator<Item = Result<AppSpec>>>;

/// Each stream must be in order of submit time. Ties go to the earlier stream.
pub fn merge(mut streams: Vec<Apps>) -> Apps {
    let mut heads: BTreeMap<(Millis, usize), AppSpec> = BTreeMap::new();
    let mut to_advance: Vec<usize> = (0..streams.len()).collect();
    Box::new(std::iter::from_fn(move || {
        while let Some(stream) = to_advance.pop() {
            if let Some(next) = streams[stream].next() {
                let Ok(app) = next else { return Some(next) };
                heads.insert((app.submit, stream), app);
            }
        }
        let ((_, stream), app) = heads.pop_first()?;
        to_advance.push(stream);
        Some(Ok(app))
    }))
}
