"""Answers a running command's questions, with a thread for each run of each Python policy."""

import ctypes
import sys
import threading
import time
import traceback

from ._native import Command, Container, Ending, Session
from .policies import Policies, Policy


class Server(threading.Thread):
    """A daemon, so that a policy which never returns can be left behind."""

    def __init__(self, policy: Policy, session: Session, failures: list[BaseException]) -> None:
        super().__init__(name=f"yarnsim policy {policy.name}", daemon=True)
        self.policy, self.session, self.failures = policy, session, failures
        self.asked_at: float | None = None
        self.is_abandoned = False

    def run(self) -> None:
        try:
            self.asked_at = time.monotonic()
            decide = self.policy.start(self.session)
            while not self.is_abandoned and (question := self.next_question()):
                self.policy.answer(decide, self.session, *question)
        except BaseException as error:  # noqa: BLE001 - a policy's exit() must end its run too.
            if not self.is_abandoned:
                self.fail(error, f"failed with {traceback.format_exception_only(error)[-1].strip()}")

    def next_question(self) -> tuple[int, list[Container] | str] | None:
        self.asked_at = None
        question = self.session.next()
        self.asked_at = time.monotonic() if question else None
        return question

    def fail(self, error: BaseException, what: str) -> None:
        self.asked_at = None
        self.failures.append(error)
        self.session.fail(what)

    def check_time(self, timeout: float) -> None:
        asked_at = self.asked_at
        if asked_at is None or time.monotonic() - asked_at < timeout:
            return
        frame = sys._current_frames().get(self.ident or 0)
        stack = "".join(traceback.format_stack(frame)[-3:]) if frame else ""
        what = f"gave no answer in {timeout:g} s; `policy_timeout` sets the wait"
        self.fail(TimeoutError(f"the policy was here:\n{stack.rstrip()}"), what)
        self.abandon()

    def abandon(self) -> None:
        """Stops a policy that loops in Python. No thread can be stopped while it waits inside a C call."""
        self.is_abandoned = True
        if self.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit))


def wait_for_end(command: Command) -> Ending:
    """For a command that has no more questions, or has been cancelled."""
    while not isinstance(event := command.poll(), Ending):
        pass
    return event


def serve(command: Command, policies: Policies, timeout: float | None) -> tuple[Ending, list[BaseException]]:
    """Returns how the command ended, and the exceptions of its policies. Ctrl-C cancels it."""
    servers: list[Server] = []
    failures: list[BaseException] = []
    try:
        while not isinstance(event := command.poll(), Ending):
            servers = [server for server in servers if server.is_alive()]
            if event:
                servers.append(Server(policies.all[event.policy], event, failures))
                servers[-1].start()
            for server in servers:
                server.check_time(timeout or float("inf"))
    except BaseException as stop:
        command.cancel()
        for server in servers:
            if server.asked_at is not None:
                server.abandon()
        ending = wait_for_end(command)
        if isinstance(stop, KeyboardInterrupt):
            raise KeyboardInterrupt(ending.error) from None
        raise
    return event, failures
