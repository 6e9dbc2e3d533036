"""The recipes of docs/upgrading.md, run by the real tools."""

import re
import subprocess
import sys

import pytest

from support import builds, releases
from support.database import OWNER
from support.processes import clean_environment

ALEMBIC_ENVIRONMENT = """
import os
from alembic import context
from sqlalchemy import create_engine

with create_engine(os.environ["DATABASE_URL"].replace("postgres:", "postgresql+psycopg:")).connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
"""
DJANGO_SETTINGS = """
import os
from psycopg.conninfo import conninfo_to_dict

given = conninfo_to_dict(os.environ["DATABASE_URL"])
names = {"NAME": "dbname", "USER": "user", "HOST": "host", "PORT": "port"}
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", **{a: given[b] for a, b in names.items()}}}
INSTALLED_APPS = ["shop"]
"""


def recipe(tool):
    page = (builds.ROOT / "docs/upgrading.md").read_text()
    return re.search(rf"### {tool}\n\n```\w+\n(.*?)```", page, re.DOTALL)[1]


def alembic(then):
    files = {
        "alembic.ini": "[alembic]\nscript_location = .",
        "env.py": ALEMBIC_ENVIRONMENT,
        "versions/first.py": f"{recipe('Alembic')}    op.execute({then!r})\n",
    }
    return files, "versions", f"{sys.executable} -m alembic upgrade head"


def django(then):
    files = {
        "settings.py": DJANGO_SETTINGS,
        "shop/migrations/__init__.py": "",
        "shop/migrations/0001_first.py": f"{recipe('Django')}    operations.append(migrations.RunSQL({then!r}))\n",
    }
    return files, "shop/migrations", f"{sys.executable} -m django migrate --settings settings"


def psql(then):
    return {"then.sql": then}, ".", f"{recipe('psql').strip()} --file then.sql"


def run(tool, then, db, folder):
    """Has the tool apply the printed script, and then a statement of the user's in the same migration."""
    files, script_folder, command = tool(then)
    files[f"{script_folder}/{re.search(r'hookspin-[0-9.]+sql', recipe('psql'))[0]}"] = builds.install_sql()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    environment = clean_environment() | {"DATABASE_URL": db.owner_url, "PYTHONDONTWRITEBYTECODE": "1"}
    environment["PATH"] = f"{db.cluster.bin}:{environment['PATH']}"
    return subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("tool", [alembic, django, psql])
def test_a_tools_migration_is_all_or_nothing(cluster, empty_db, tmp_path, catalog, tool):
    releases.install(empty_db, releases.VERSIONS[-1])
    before = catalog(empty_db)
    failed = run(tool, "select 1 / 0", empty_db, tmp_path)
    assert "division by zero" in failed.stderr
    assert catalog(empty_db) == before

    # The unqualified name shows that the tool's search path is back.
    done = run(tool, "create table theirs ()", empty_db, tmp_path)
    assert done.returncode == 0, done.stderr[-2000:]
    assert empty_db.one("select to_regclass('public.theirs')")
    with cluster.create_database(migrated=False) as fresh:
        fresh.migrate()
        assert catalog(empty_db) == catalog(fresh)


def test_the_script_leaves_the_transactions_settings_as_they_were(empty_db):
    owner = empty_db.connect(OWNER, autocommit=False)
    owner.execute(
        "set local lock_timeout = '7s'; set local search_path = public; select from pg_settings; do 'begin end'"
    )
    before = owner.execute("select name, setting from pg_settings").fetchall()
    owner.execute(builds.install_sql())
    assert owner.execute("select name, setting from pg_settings").fetchall() == before
