"""A copy of the built-in `user-balanced`: one container at a time from whoever holds most.

It looks again after each pick, so it keeps its own account of what a queue still owes. It also keeps a copy of
the cluster, and asks only for the changes in the queues that have to pay. An argument, `whole` or `changes`, makes it
ask for more.

yarnsim diverge scenarios/yarn-2069.toml user-balanced 'exec:python3 examples/user_balanced.py'
"""

import heapq
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Amount = list[int]


def plus(a: Amount, b: Amount) -> Amount:
    return [x + y for x, y in zip(a, b)]


def minus(a: Amount, b: Amount) -> Amount:
    return [x - y for x, y in zip(a, b)]


def splice(items: list[Json], splices: list[Json]) -> None:
    for edit in splices:
        items[edit["at"] : edit["at"] + edit["remove"]] = edit["insert"]


class Cluster:
    """The `queues` and `nodes` of a whole question, kept up to date from changes. Any policy can use it as it is."""

    def __init__(self) -> None:
        self.queues: list[Json] = []
        self.nodes: list[Json] = []

    def follow(self, question: Json) -> None:
        if "changes" not in question:
            self.queues, self.nodes = question["queues"], question["nodes"]
            return
        for queue in question["changes"]["queues"]:
            if queue["id"] == len(self.queues):
                self.queues.append({"apps": []})
            self.queues[queue["id"]].update(queue)
        for leaf in question["changes"]["leaves"]:
            queue = self.queues[leaf["queue"]]
            apps = {app["id"]: app for app in queue["apps"]}
            for changed in leaf["apps"]:
                app = apps.setdefault(changed["id"], {"holdings": []})
                splice(app["holdings"], changed["holdings"])
                app.update(changed, holdings=app["holdings"])
            if "order" in leaf:
                queue["apps"] = [apps[app_id] for app_id in leaf["order"]]
        splice(self.nodes, question["changes"]["nodes"])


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
    apps: list[Json] = field(default_factory=list)

    def holdings(self, of_ams: bool) -> Iterator[Json]:
        """Lazy, since a round takes few of them."""
        return (holding for app in self.apps for holding in app["holdings"] if holding["is_am"] == of_ams)


def users_of(queue: Json) -> list[User]:
    """In reverse scheduling order of each user's last application."""
    users: dict[str, User] = {}
    for app in reversed(queue["apps"]):
        if any(app["held"]):
            user = users.setdefault(app["user"], User([0] * len(app["held"])))
            user.left = plus(user.left, app["held"])
            user.apps.append(app)
    return list(users.values())


def heaviest_first(this: Round, users: list[User], of_ams: bool) -> Iterator[tuple[User, Json]]:
    """Of two equal users, the one later in scheduling order goes first."""

    def place(index: int) -> tuple[list[float], int]:
        return [-share for share in this.weight(users[index].left)], index

    holdings = [user.holdings(of_ams) for user in users]
    line = sorted(place(index) for index in range(len(users)))
    while line:
        _, index = heapq.heappop(line)
        if holding := next(holdings[index], None):
            yield users[index], holding
            heapq.heappush(line, place(index))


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

    ams = [am for user in users for am in user.holdings(of_ams=True)]
    held_by_ams = [sum(am["size"][i] for am in ams) for i in range(len(this.budget))]
    for user, am in heaviest_first(this, users, of_ams=True):
        if this.weight(held_by_ams) <= this.weight(queue["am_floor"]):
            return
        if this.take(am, "queue over its share: heaviest user, with no task left"):
            user.left = minus(user.left, am["size"])
            held_by_ams = minus(held_by_ams, am["size"])


def main() -> None:
    send = sys.argv[1] if len(sys.argv) > 1 else "claimed_changes"
    cluster = Cluster()
    for line in sys.stdin:
        question = json.loads(line)
        cluster.follow(question)
        this = Round(question)
        for claim in question["claims"]:
            this.open(claim)
            choose(this, cluster.queues[claim["queue"]])
        answer = {"protocol": 1, "round": question["round"], "candidates": this.candidates, "send": send}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
