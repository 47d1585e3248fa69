//! An order in which stages can run.

use std::collections::BTreeSet;

/// Keeps the written order where `after` allows it, and renumbers `after`. Fails with the stages that can never start.
pub fn in_running_order<T>(mut stages: Vec<T>, after: fn(&mut T) -> &mut Vec<usize>) -> Result<Vec<T>, Vec<usize>> {
    let count = stages.len();
    let mut unmet: Vec<usize> = stages.iter_mut().map(|stage| after(stage).len()).collect();
    let mut followers = vec![Vec::new(); count];
    for (index, stage) in stages.iter_mut().enumerate() {
        after(stage).iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut ready: BTreeSet<usize> = (0..count).filter(|&index| unmet[index] == 0).collect();
    let mut unplaced: Vec<Option<T>> = stages.into_iter().map(Some).collect();
    let mut new_index = vec![0; count];
    let mut ordered = Vec::with_capacity(count);
    while let Some(index) = ready.pop_first() {
        let mut stage = unplaced[index].take().expect("a stage becomes ready once");
        after(&mut stage).iter_mut().for_each(|earlier| *earlier = new_index[*earlier]);
        new_index[index] = ordered.len();
        ordered.push(stage);
        for &follower in &followers[index] {
            unmet[follower] -= 1;
            if unmet[follower] == 0 {
                ready.insert(follower);
            }
        }
    }
    if ordered.len() == count { Ok(ordered) } else { Err((0..count).filter(|&index| unmet[index] > 0).collect()) }
}
