"""Servers and other long-running programs that a test starts and ends."""

import contextlib
import os
import pwd
import re
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from support.waiting import wait_until


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def unprivileged() -> dict[str, Any]:
    """Arguments for subprocess. Postgres and PgBouncer refuse to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}


def hand_over(path: Path) -> Path:
    """Gives a path to the user that `unprivileged` names."""
    if user := unprivileged():
        os.chown(path, user["user"], user["group"])
    return path


def server_directory() -> Path:
    # Root's own TMPDIR may be closed to other users.
    return hand_over(Path(tempfile.mkdtemp(prefix="hookspin-", dir="/tmp" if unprivileged() else None)))


def clean_environment() -> dict[str, str]:
    """The environment without settings that would point the product at someone's real deployment."""
    theirs = re.compile(r"SPIN_|WEBHOOK_|PG[A-Z]|HOOKSPIN_(URL|\w+_KEY)$|DATABASE_URL|RUNTIME_CONFIG|RUST_BACKTRACE")
    return {name: value for name, value in os.environ.items() if not theirs.match(name)}


class Process:
    """A program in a process group of its own, with both output streams added to one file."""

    def __init__(self, command: Sequence[str | Path], log: Path, **options: Any) -> None:
        self._log = log
        # A shell starts background jobs with SIGINT ignored, and a child would inherit that.
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.default_int_handler)
        with log.open("ab") as file:
            self._log_start = file.tell()
            self.popen = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True, **options
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def output(self) -> str:
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for_output(self, pattern: str, timeout: float = 60) -> re.Match[str]:
        def found() -> re.Match[str] | None:
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output, re.MULTILINE)
            if ended and not match:
                raise RuntimeError(f"the program ended without printing {pattern!r}:\n{self.output}")
            return match

        return wait_until(found, f"{pattern!r} in {self._log}", timeout)

    def signal(self, number: int) -> None:
        """Signals the whole group, since `spin up` serves from a child process."""
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.popen.wait()
