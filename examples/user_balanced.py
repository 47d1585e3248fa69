"""A copy of the built-in `user-balanced`: one container at a time from whoever holds most.

It looks again after each pick, so it keeps its own account of what a queue still owes.

yarnsim diverge scenarios/yarn-2069.toml user-balanced 'exec:python3 examples/user_balanced.py'
"""

import json
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Amount = list[int]


def plus(a: Amount, b: Amount) -> Amount:
    return [x + y for x, y in zip(a, b)]


def minus(a: Amount, b: Amount) -> Amount:
    return [x - y for x, y in zip(a, b)]


class Round:
    """The account that yarnsim keeps as it goes through the candidates."""

    def __init__(self, question: Json) -> None:
        self.question = question
        self.scheduled = range(question["dimensions"])
        self.budget: Amount = question["budget"]
        self.owed: list[Amount] = []
        self.recalled: set[str] = set()
        self.candidates: list[Json] = []

    def weight(self, amount: Amount) -> list[float]:
        """Orders amounts as the scheduler's calculator does: by their shares of the cluster, the largest first."""
        total = self.question["cluster_total"]
        return sorted((amount[i] / total[i] for i in self.scheduled if total[i]), reverse=True)

    def open(self, claim: Json) -> None:
        self.owed = claim["owed"]
        self.recalled = {loan["id"] for loan in claim["loans"] if self.spend(loan)}

    def more_needed(self) -> bool:
        return any(owed[i] > 0 for owed in self.owed for i in self.scheduled)

    def spend(self, holding: Json) -> bool:
        size, owed = holding["size"], self.owed[holding["partition"]]
        if self.question["conservative_drf"]:
            helps = all(owed[i] > 0 for i in self.scheduled)
        else:
            helps = any(owed[i] > 0 and size[i] > 0 for i in self.scheduled)
        if not helps or any(size[i] > self.budget[i] for i in self.scheduled):
            return False
        self.owed[holding["partition"]] = minus(owed, size)
        self.budget = minus(self.budget, size)
        return True

    def take(self, holding: Json, reason: str) -> bool:
        self.candidates.append({"id": holding["id"], "reason": reason})
        return holding["id"] not in self.recalled and self.spend(holding)


@dataclass
class User:
    left: Amount
    tasks: deque[Json] = field(default_factory=deque)
    ams: deque[Json] = field(default_factory=deque)


def users_of(queue: Json) -> list[User]:
    """In reverse scheduling order of each user's last application."""
    users: dict[str, User] = {}
    for app in reversed(queue["apps"]):
        if any(app["held"]):
            user = users.setdefault(app["user"], User([0] * len(app["held"])))
            user.left = plus(user.left, app["held"])
            for holding in app["holdings"]:
                (user.ams if holding["is_am"] else user.tasks).append(holding)
    return list(users.values())


def heaviest_first(this: Round, users: list[User], of_ams: bool) -> Iterator[tuple[User, Json]]:
    """Of two equal users, the one later in scheduling order goes first."""
    while holders := [user for user in users if (user.ams if of_ams else user.tasks)]:
        user = max(holders, key=lambda user: this.weight(user.left))
        yield user, (user.ams if of_ams else user.tasks).popleft()


def choose(this: Round, queue: Json) -> None:
    users, every_task_taken = users_of(queue), True
    for user, task in heaviest_first(this, users, of_ams=False):
        if not this.more_needed():
            return
        if this.take(task, "queue over its share: heaviest user"):
            user.left = minus(user.left, task["size"])
        else:
            every_task_taken = False
    if not this.more_needed() or not every_task_taken:
        return

    held_by_ams = [sum(am["size"][i] for user in users for am in user.ams) for i in range(len(this.budget))]
    for user, am in heaviest_first(this, users, of_ams=True):
        if this.weight(held_by_ams) <= this.weight(queue["am_floor"]):
            return
        if this.take(am, "queue over its share: heaviest user, with no task left"):
            user.left = minus(user.left, am["size"])
            held_by_ams = minus(held_by_ams, am["size"])


def main() -> None:
    for line in sys.stdin:
        question = json.loads(line)
        this = Round(question)
        for claim in question["claims"]:
            this.open(claim)
            choose(this, question["queues"][claim["queue"]])
        print(json.dumps({"protocol": 1, "round": question["round"], "candidates": this.candidates}), flush=True)


if __name__ == "__main__":
    main()
