"""A victim policy of your own: take the largest tasks first, so that few are lost.

yarnsim run scenarios/two-queues.toml --policy 'exec:python3 examples/largest_first.py'
"""

import json
import sys

for line in sys.stdin:
    question = json.loads(line)
    tasks = [
        holding
        for queue in question["queues"]
        if not queue["preemption_disabled"]
        for app in queue["apps"]
        for holding in app["holdings"]
        if not holding["is_am"]
    ]
    tasks.sort(key=lambda task: (-task["size"][0], -task["since_ms"]))
    # yarnsim takes candidates in this order, until each queue has paid what it owes.
    candidates = [{"id": task["id"], "reason": "the largest task in the queue"} for task in tasks]
    print(json.dumps({"round": question["round"], "candidates": candidates}), flush=True)
