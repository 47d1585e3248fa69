"""Runs the conductor without privileges, in namespaces where it sees only loopback and its own processes."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

from toolchain import PROJECT

from scenario import Refusal

# The conductor keeps the time limit itself. This much later, the sandbox is ended from outside.
GRACE_SECONDS = 30
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def account_for(user: str | None) -> pwd.struct_passwd | None:
    """The account to change to, if there is any need."""
    if os.geteuid() != 0:
        if user:
            raise Refusal("only root can use --user")
        return None
    try:
        account = pwd.getpwnam(user or "root")
    except KeyError:
        raise Refusal(f"there is no user {user}") from None
    if account.pw_uid == 0:
        raise Refusal("a NodeManager signals whole process groups, so as root, give an unprivileged --user")
    return account


def conduct(out: Path, account: pwd.struct_passwd | None, time_limit: float) -> bool:
    """Whether the programme in the folder was played to its end."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    setpriv = ["setpriv", "--no-new-privs", "--inh-caps=-all", "--ambient-caps=-all"]
    if account:
        for path in (out, *out.rglob("*")):
            shutil.chown(path, account.pw_uid, account.pw_gid)
        setpriv += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    else:
        unshare += ["--map-current-user", "--keep-caps"]
    # The shell stays as the namespace's first process. It reaps orphans, and every process ends with it.
    shell = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]
    command = [*unshare, *shell, *setpriv, "python3", "-B", str(PROJECT / "conductor.py")]
    try:
        ended = subprocess.run(
            command, cwd=out, env={"PATH": SYSTEM_PATH}, timeout=time_limit + GRACE_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return False
    return ended.returncode == 0
