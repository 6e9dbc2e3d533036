import hashlib
import shutil

import pytest

from support import builds


class Release:
    """A copy of sql/ that a test turns into a later release."""

    def __init__(self, folder, cli):
        self.folder = shutil.copytree(builds.ROOT / "sql", folder)
        self.cli = cli

    def write(self, path, text):
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).write_text(text)

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def add_migration(self, text):
        self.write(f"migrations/{len(self.migrations()) + 1:04}_test.sql", text)
        self.list_migrations()

    def migrations(self):
        return sorted(self.folder.glob("migrations/*.sql"))

    def list_migrations(self):
        lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in self.migrations()]
        self.write("migrations/SHA256SUMS", "".join(lines))

    def try_on(self, db, *options):
        return self.cli("migrate", "--sql", self.folder, *options, env={"DATABASE_URL": db.owner_url})

    def apply(self, db, *options):
        result = self.try_on(db, *options)
        assert result.returncode == 0, result.stderr
        return result

    def start(self, db):
        return self.cli.start("migrate", "--sql", self.folder, env={"DATABASE_URL": db.owner_url})


@pytest.fixture
def release(tmp_path, cli):
    return Release(tmp_path / "sql", cli)


@pytest.fixture
def catalog():
    """Everything that describes a database's ledger, grants included."""
    return lambda db: db.dump("--schema=hookspin", "--schema-only")
