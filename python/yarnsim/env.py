"""Victim choice as a Gymnasium environment."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._native import Command, Container, Ending, Session
from .errors import InputError
from .invocation import Invocation, Scenario
from .results import Run
from .rounds import Round
from .serving import wait_for_end

Floats = NDArray[np.float32]
HALF_AGE_MS = 10 * 60 * 1000
HALF_MEMORY_MB = 4096


def least_waste(summary: Mapping[str, Any]) -> float:
    return -float(summary["wasted_work_gb_s"])


def agent(round: Round) -> None:
    """Gives the policy its name. The environment answers the rounds itself."""


class PreemptionEnv(gymnasium.Env[Floats, Floats]):
    """An episode is one run, and a step is one preemption round.

    An observation has a row of FEATURES for each task that could be warned, and rows of zeros up to `max_containers`.
    An action has a score for each row, and the highest scores are taken first. Reservations and the containers that
    are already marked go before any of them, so that a choice stands, and AMs go last.

    The reward comes with the last step, from the run's summary. By default it is minus the wasted work in GB-seconds.
    """

    FEATURES = ("is_present", "age", "memory", "share_of_queue", "app_progress", "was_warned")

    def __init__(
        self,
        scenario: Scenario,
        *,
        set: Mapping[str, object] | None = None,
        max_containers: int = 256,
        reward: Callable[[Mapping[str, Any]], float] = least_waste,
        **options: object,
    ) -> None:
        self.scenario, self.changes, self.options, self.reward = scenario, set, options, reward
        self._shape = (max_containers, len(self.FEATURES))
        self.observation_space = gymnasium.spaces.Box(0, 1, self._shape, np.float32)
        self.action_space = gymnasium.spaces.Box(-1, 1, (max_containers,), np.float32)
        self._episode: Episode | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        """`seed` is the run's own seed, so that an episode can be set beside `yarnsim.run` with another policy."""
        super().reset(seed=seed)
        self.close()
        seed = int(self.np_random.integers(2**32)) if seed is None else seed
        call = Invocation("run", None)
        call.add_scenario(self.scenario, self.changes, seed=seed, policy=agent, summary_only=True, **self.options)
        self._episode = Episode(call, self._shape[0])
        return self._observe(self._episode), {"seed": seed, "time_ms": self._episode.round.time_ms}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("the episode is over or has not begun; call reset()")
        scores = np.asarray(action, dtype=np.float64)
        if scores.shape != self._shape[:1] or np.isnan(scores).any():
            raise InputError(f"an action is {self._shape[0]} numbers, one for each row of the observation")
        episode, self._episode = self._episode, None
        if run := episode.answer(scores):
            return np.zeros(self._shape, np.float32), self.reward(run.summary), True, False, {"summary": run.summary}
        self._episode = episode
        return self._observe(episode), 0.0, False, False, {"time_ms": episode.round.time_ms}

    def close(self) -> None:
        if self._episode:
            self._episode.command.cancel()
            wait_for_end(self._episode.command)
        self._episode = None

    def _observe(self, episode: "Episode") -> Floats:
        observation, round = np.zeros(self._shape, np.float32), episode.round
        for row, task in zip(observation, episode.shown, strict=False):
            age, app = round.time_ms - task.since_ms, round.apps[task.app]
            share = min(1, app.held.memory_mb / max(1, round.queues[task.queue].used.memory_mb))
            memory = task.memory_mb / (task.memory_mb + HALF_MEMORY_MB)
            row[:] = 1, age / (age + HALF_AGE_MS), memory, share, app.progress, task.warned_ms is not None
        return observation


class Episode:
    """A run that waits in a round."""

    def __init__(self, call: Invocation, max_containers: int) -> None:
        self.call, self.max_containers = call, max_containers
        self.command: Command = call.start()
        while (event := self.command.poll()) is None:
            pass
        if isinstance(event, Ending):
            call.conclude(Run, event, [])
            raise InputError("the run has no preemption round, so there is nothing to decide")
        self.session: Session = event
        self.advance()

    def advance(self) -> Run | None:
        """Goes on to the next round, or returns the run's result."""
        question = self.session.next()
        if question is None or isinstance(question[1], str):
            return self.call.conclude(Run, wait_for_end(self.command), [])
        self.round = Round(self.session, question[0], question[1])
        tasks = [it for it in self.round.containers if not (it.is_am or it.is_reservation) and it.due_ms is None]
        # Where there are too many, an even sample stands for them. The rest follow it, in Hadoop's order.
        stride = -(-len(tasks) // self.max_containers) or 1
        self.shown: list[Container] = tasks[::stride]
        return None

    def answer(self, scores: NDArray[np.float64]) -> Run | None:
        score_of = {task.id: score for task, score in zip(self.shown, scores, strict=False)}

        def place(it: Container) -> tuple[bool, bool, bool, float]:
            return (
                it.is_am,
                not (it.is_reservation or it.due_ms is not None),
                it.id not in score_of,
                -score_of.get(it.id, 0),
            )

        self.session.choose(sorted(self.round.containers, key=place))
        return self.advance()
