"""The commands. Any other option of a command is a keyword too: `variant="b"`, `conf=path`, `allow_exec=True`."""

import os
from collections.abc import Iterable, Mapping

from .errors import InputError
from .invocation import SECONDS_TO_ANSWER, FilePath, Invocation, Scenario, as_list
from .policies import AmAnswer, AppOrder, NodeChoice, VictimPolicy
from .results import Comparison, Replay, Run, Tuning


def run(
    scenario: Scenario,
    *,
    set: Mapping[str, object] | None = None,
    seed: int | None = None,
    policy: VictimPolicy | None = None,
    app_order: AppOrder | None = None,
    node_choice: NodeChoice | None = None,
    am_answer: AmAnswer | None = None,
    out: FilePath | None = None,
    policy_timeout: float | None = SECONDS_TO_ANSWER,
    **options: object,
) -> Run:
    """Runs a scenario, which is a file or a dict. Without `out`, the files last as long as the result."""
    call = Invocation("run", out)
    policies = {"policy": policy, "app_order": app_order, "node_choice": node_choice, "am_answer": am_answer}
    call.add_scenario(scenario, set, seed=seed, **policies, **options)
    return call.finish(Run, policy_timeout)


def compare(
    scenario: Scenario,
    *,
    policies: Iterable[VictimPolicy] | None = None,
    app_orders: Iterable[AppOrder] | None = None,
    node_choices: Iterable[NodeChoice] | None = None,
    am_answers: Iterable[AmAnswer] | None = None,
    variants: Iterable[str] | None = None,
    confs: Iterable[FilePath] | None = None,
    seeds: int = 1,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    out: FilePath | None = None,
    policy_timeout: float | None = SECONDS_TO_ANSWER,
    **options: object,
) -> Comparison:
    """Runs the entries of one of the six lists on the same work, and compares each with the first."""
    lists = {
        "policies": ("policy", policies),
        "app_orders": ("app_order.policy", app_orders),
        "node_choices": ("node_choice.policy", node_choices),
        "am_answers": ("am_answer.policy", am_answers),
        "variants": ("variant", variants),
        "confs": ("conf", confs),
    }
    call = Invocation("compare", out)
    given = {option: call.listed(key, values) for option, (key, values) in lists.items() if values is not None}
    if len(given) != 1:
        raise InputError(f"give exactly one of {', '.join(lists)}")
    call.add_scenario(scenario, set, seeds=seeds, **given, **options)
    call.add_jobs(jobs)
    return call.finish(Comparison, policy_timeout)


def sweep(
    scenario: Scenario,
    *,
    vary: Mapping[str, Iterable[object]],
    seeds: int = 1,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    out: FilePath | None = None,
    policy_timeout: float | None = SECONDS_TO_ANSWER,
    **options: object,
) -> Comparison:
    """Runs every combination of the values in `vary`. With `out`, the same call resumes."""
    call = Invocation("sweep", out)
    axes = [f"{key}={call.listed(key, values)}" for key, values in vary.items()]
    call.add_scenario(scenario, set, vary=axes, seeds=seeds, **options)
    call.add_jobs(jobs)
    return call.finish(Comparison, policy_timeout)


def tune(
    scenario: Scenario,
    *,
    minimize: str | Iterable[str] = (),
    maximize: str | Iterable[str] = (),
    require: str | Iterable[str] = (),
    vary: Mapping[str, str | Iterable[object]] | None = None,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    out: FilePath | None = None,
    policy_timeout: float | None = SECONDS_TO_ANSWER,
    **options: object,
) -> Tuning:
    """Searches for the settings that meet a goal. A value of `vary` is a list, or a range such as "10..200"."""
    call = Invocation("tune", out)
    keys = [f"{key}={call.listed(key, values)}" for key, values in (vary or {}).items()]
    call.add_scenario(scenario, set, minimize=minimize, maximize=maximize, require=require, vary=keys, **options)
    call.add_jobs(jobs)
    return call.finish(Tuning, policy_timeout)


def replay(
    history: FilePath | Iterable[FilePath],
    *,
    set: Mapping[str, object] | None = None,
    out: FilePath | None = None,
    **options: object,
) -> Replay:
    """Simulates what a cluster recorded, and measures how far the simulation is from the record."""
    call = Invocation("replay", out)
    call.operands += map(os.fspath, as_list(history))
    call.add_changes(set or {})
    call.add_options(**options)
    return call.finish(Replay, None)
