"""The Gymnasium environment."""

import learner
import numpy as np
import pytest
import yarnsim
from gymnasium.utils.env_checker import check_env


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checks(two_queues):
    with yarnsim.PreemptionEnv(two_queues) as env:
        check_env(env, skip_render_check=True)


def test_the_highest_scores_are_taken_and_the_last_step_has_the_reward(hog):
    hog["apps"][0]["stages"] = [
        {"tasks": 1, "memory": "2G", "duration": "1h"},
        {"tasks": 2, "duration": "1h", "after": []},
    ]
    with yarnsim.PreemptionEnv(hog, max_containers=4) as env:
        for sign, kills in [(1, 1), (-1, 2)]:
            (observation, _), is_over, rewards = env.reset(seed=1), False, []
            assert list(observation[:, env.FEATURES.index("is_present")]) == [1, 1, 1, 0]
            while not is_over:
                observation, reward, is_over, _, info = env.step(sign * observation[:, env.FEATURES.index("memory")])
                rewards.append(reward)
            assert info["summary"]["containers_preempted"] == kills
            assert sum(rewards) == rewards[-1] == -info["summary"]["wasted_work_gb_s"] < 0


def test_mistakes_are_refused(hog):
    with pytest.raises(yarnsim.InputError, match="no preemption round"):
        yarnsim.PreemptionEnv(hog, set={"until": "5s"}).reset()
    with pytest.raises(yarnsim.InputError, match="lots"):
        yarnsim.PreemptionEnv(hog, set={"nodes.0.memory": "lots"}).reset()
    with yarnsim.PreemptionEnv(hog) as env:
        env.reset()
        with pytest.raises(yarnsim.InputError, match="256 numbers"):
            env.step(np.zeros(3))


def test_the_example_learner_beats_random_victims_on_unseen_seeds():
    learned, by_lot = learner.measure()
    # Of 20 tosses of a fair coin, 16 or more come up heads 0.6% of the time.
    assert sum(ours < theirs for ours, theirs in zip(learned, by_lot, strict=True)) >= 16
