"""Runs the `hookspin` command."""

import contextlib
import itertools
import subprocess
from collections.abc import Mapping
from pathlib import Path

from support import builds
from support.app import App
from support.processes import Process, clean_environment

Environment = Mapping[str, str | None]


class Command:
    """`app=` points the command at an app and its database. In `env=`, None removes a variable."""

    def __init__(self, directory: Path, cleanup: contextlib.ExitStack) -> None:
        self.directory = directory
        self._cleanup = cleanup
        self._numbers = itertools.count(1)

    def __call__(
        self, *arguments: object, app: App | None = None, env: Environment | None = None, input: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Runs it to its end. The caller checks `returncode`."""
        command = [str(part) for part in (builds.cli(), *arguments)]
        environment = _environment(app, env)
        return subprocess.run(command, env=environment, cwd=self.directory, input=input, capture_output=True, text=True)

    def start(self, *arguments: object, app: App | None = None, env: Environment | None = None) -> Process:
        """Leaves it running until the test ends."""
        command = [str(part) for part in (builds.cli(), *arguments)]
        log = self.directory / f"command-{next(self._numbers)}.log"
        return self._cleanup.enter_context(Process(command, log, env=_environment(app, env), cwd=self.directory))


def _environment(app: App | None, changes: Environment | None) -> dict[str, str]:
    chosen: dict[str, str | None] = {**clean_environment()}
    if app:
        chosen |= {
            "HOOKSPIN_URL": app.url,
            "HOOKSPIN_API_KEY": app.api_key,
            "HOOKSPIN_OPERATOR_KEY": app.operator_key,
            "WEBHOOK_WORKER_SECRET": app.worker_key,
            "DATABASE_URL": app.db.owner_url,
        }
    return {name: value for name, value in {**chosen, **(changes or {})}.items() if value is not None}
