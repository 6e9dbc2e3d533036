"""Where the product and its tools are. scripts/lib finds and builds them, for the scripts and the tests alike."""

import functools
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{shlex.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def _library(script: str) -> str:
    return output_of("bash", "-euc", f'. "$0"; {script}', ROOT / "scripts/lib/common.sh")


@functools.cache
def _provided(function: str, variable: str) -> Path:
    return Path(_library(f'{function} >&2; printf %s "${variable}"')).absolute()


def postgres_bin() -> Path:
    return _provided("need_postgres", "PG_BIN")


def component() -> Path:
    return _provided("need_component", "HOOKSPIN_WASM")


def cli() -> Path:
    return _provided("need_cli", "HOOKSPIN_CLI")


def runtime() -> Path:
    """$SPIN, else spin on the PATH, else the stand-in."""
    return _provided("need_runtime", "SPIN")


@functools.cache
def runtime_version() -> str:
    return output_of(runtime(), "--version")


@functools.cache
def manifest() -> str:
    return _library(f"manifest_for {shlex.quote(str(component()))}")


@functools.cache
def install_sql(*options: str) -> str:
    """What `hookspin migrate` applies, from this checkout's files."""
    return output_of(cli(), "migrate", "--print", "--sql", ROOT / "sql", *options)
