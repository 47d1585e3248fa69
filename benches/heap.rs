//! The yardstick of `scripts/bench.py`: prints how many events a second a bare heap turns over, with 10,000 pending.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

const PENDING: u64 = 10_000;
const OPERATIONS: u32 = 10_000_000;

fn main() {
    let mut state = 1u64;
    let mut delay = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 44
    };
    let mut heap: BinaryHeap<Reverse<(u64, u64)>> = (0..PENDING).map(|event| Reverse((delay(), event))).collect();
    let start = Instant::now();
    for _ in 0..OPERATIONS {
        let Reverse((time, event)) = heap.pop().expect("as many as were pushed");
        heap.push(Reverse((time + delay(), event)));
    }
    std::hint::black_box(heap);
    println!("{:.0}", f64::from(OPERATIONS) / start.elapsed().as_secs_f64());
}
