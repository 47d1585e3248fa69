"""Learns which containers to preempt, and measures the result on seeds that it has not seen.

The agent scores a container by a weighted sum of its features. The weights are found by the cross-entropy method: try
some at random, keep the best few, and draw the next ones from around those.
"""

import numpy as np
import yarnsim
from numpy.typing import NDArray

SCENARIO = {
    "nodes": [{"count": 4, "memory": "16G", "vcores": 16}],
    "queues": {"adhoc": {"capacity": 50, "user_limit_factor": 2}, "prod": {"capacity": 50}},
    "preemption": {"total_preemption_per_round": 1, "natural_termination_factor": 1},
    "apps": [
        {"queue": "adhoc", "stages": [{"tasks": 150, "memory": "2G", "duration": {"uniform": ["2m", "20m"]}}]},
        {"queue": "prod", "submit": "20m", "count": 2, "every": "15m", "stages": [{"tasks": 24, "duration": "3m"}]},
    ],
}
GENERATIONS, TRIES, KEPT = 5, 12, 3
UNSEEN_SEEDS = range(1000, 1020)


def waste(env: yarnsim.PreemptionEnv, weights: NDArray[np.float64], seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    while True:
        observation, reward, is_over, _, _ = env.step(np.tanh(observation @ weights).astype(np.float32))
        if is_over:
            return -reward


def train(env: yarnsim.PreemptionEnv) -> NDArray[np.float64]:
    random = np.random.default_rng(1)
    mean, spread = np.zeros(len(env.FEATURES)), np.ones(len(env.FEATURES))
    for generation in range(GENERATIONS):
        tries = random.normal(mean, spread, (TRIES, len(mean)))
        best = tries[np.argsort([waste(env, weights, seed=generation) for weights in tries])[:KEPT]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
    return mean


def measure() -> tuple[list[float], list[float]]:
    """The waste on each unseen seed, of the learner and of random victims."""
    with yarnsim.PreemptionEnv(SCENARIO, max_containers=32) as env:
        assert isinstance(env, yarnsim.PreemptionEnv)
        weights = train(env)
        learned = [waste(env, weights, seed) for seed in UNSEEN_SEEDS]
    by_lot = [yarnsim.run(SCENARIO, policy="random", seed=seed, summary_only=True) for seed in UNSEEN_SEEDS]
    return learned, [run.summary["wasted_work_gb_s"] for run in by_lot]


if __name__ == "__main__":
    learned, by_lot = measure()
    wins = sum(ours < theirs for ours, theirs in zip(learned, by_lot, strict=True))
    print(f"Wasted GB-s: {np.mean(learned):,.0f} learned, {np.mean(by_lot):,.0f} with random victims")
    print(f"The learner wastes less on {wins} of {len(learned)} unseen seeds")
