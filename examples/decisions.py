"""Shortest job first, best-fit packing and a checkpoint rule, as a process. Each question says which it is for.

yarnsim compare examples/mixed-jobs.toml --app-orders 'default,exec:python3 examples/decisions.py'
"""

import json
import sys
from typing import Any


def way(task: Any, kill_ms: int, now_ms: int) -> str:
    if task["ends_ms"] is not None and task["ends_ms"] < kill_ms:
        return "finish"
    is_worth_it = task["at_risk_ms"] > task["save_ms"] + task["restore_ms"]
    return "checkpoint" if is_worth_it and now_ms + task["save_ms"] < kill_ms else "release"


def answer(question: Any) -> dict[str, object]:
    if app := question.get("app"):
        return {"rank": app["held"][0] + app["pending"][0]}
    if placing := question.get("placing"):
        return {"node": min(placing["nodes"], key=lambda node: node["free"][0])["id"]}
    warned = [task for task in question["warning"]["containers"] if task["is_warned"]]
    times = question["warning"]["kill_ms"], question["time_ms"]
    return {"give_up": [{"container": task["id"], "by": way(task, *times)} for task in warned]}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
