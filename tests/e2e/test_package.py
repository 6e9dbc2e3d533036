"""The two ways to get Hookspin without working in this checkout."""

import os
import shlex
import shutil
import subprocess
import tarfile
import tomllib
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from support import builds
from support.database import WORKER
from support.processes import clean_environment


def run(*command, cwd=None, **variables):
    environment = clean_environment() | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def assert_delivers(start_app, empty_db, receiver):
    def check(command, manifest):
        empty_db.execute(f"grant hookspin_worker to {WORKER}")
        lines = run(command, "keygen").splitlines()
        keys = dict(line.removeprefix("SPIN_VARIABLE_").split("=") for line in lines)
        app = start_app(db=empty_db, manifest=manifest, **{name.lower(): key for name, key in keys.items()})
        secret = app.subscribe(receiver.url)["secret"]
        app.publish('{"shipped": true}')
        assert app.dispatch()["succeeded"] == 1
        (request,) = receiver.requests
        assert Webhook(secret).verify(request.body, request.headers) == {"shipped": True}

    return check


def test_the_archive_delivers_from_anywhere(tmp_path, empty_db, assert_delivers):
    built = {"HOOKSPIN_WASM": builds.component(), "HOOKSPIN_CLI": builds.cli()}
    archive = run(builds.ROOT / "scripts/package", "out", cwd=tmp_path, **built).strip()
    with tarfile.open(tmp_path / archive) as opened:
        opened.extractall(tmp_path / "a folder with spaces", filter="data")
    (folder,) = (tmp_path / "a folder with spaces").iterdir()

    assert {"runtime-config.toml", "LICENSE-MIT", "LICENSE-APACHE", "README.md"} <= set(os.listdir(folder))
    component = tomllib.loads((folder / "spin.toml").read_text())["component"]["hookspin"]
    assert component["source"] == "hookspin.wasm"
    assert "build" not in component
    run(
        builds.postgres_bin() / "psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", folder / "install.sql", empty_db.owner_url
    )
    assert_delivers(folder / "hookspin", folder / "spin.toml")


@pytest.mark.timeout(1800)
def test_an_install_from_a_git_url_delivers(tmp_path, empty_db, assert_delivers):
    """This builds the last commit, so it finds a file that the build needs and that was never added."""
    if not (builds.ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    url, clone = builds.ROOT.as_uri(), tmp_path / "clone"
    run("git", "clone", "--quiet", url, clone)
    # A copy of our own build output spares compiling the dependencies again.
    ours = Path(os.environ.get("CARGO_TARGET_DIR", builds.ROOT / "target"))
    for profile in "debug", "release", "wasm32-wasip2/release":
        if (ours / profile).exists():
            shutil.copytree(ours / profile, clone / "target" / profile, ignore=shutil.ignore_patterns("incremental"))

    component = tomllib.loads((clone / "spin.toml").read_text())["component"]["hookspin"]
    (clone / component["source"]).unlink(missing_ok=True)
    run(*shlex.split(component["build"]["command"]), cwd=clone)
    install = ["cargo", "install", "--git", url, "hookspin-cli", "--locked", "--debug", "--root", tmp_path]
    run(*install, "--target-dir", clone / "target")

    run(tmp_path / "bin/hookspin", "migrate", DATABASE_URL=empty_db.owner_url)
    assert_delivers(tmp_path / "bin/hookspin", clone / "spin.toml")
    shutil.rmtree(clone / "target")
