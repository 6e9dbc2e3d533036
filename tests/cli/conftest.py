import json
from pathlib import Path

import psycopg
import pytest

from support import builds
from support.database import Database
from support.postgres import Cluster


@pytest.fixture
def ask(cli):
    """Runs a command that must succeed, and returns the JSON that it prints."""

    def run(*arguments, **options):
        result = cli("--json", *arguments, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def has_pg_cron():
    libraries = Path(builds.output_of(builds.postgres_bin() / "pg_config", "--pkglibdir").strip())
    return any(libraries.glob("pg_cron.*"))


@pytest.fixture(scope="session")
def platform_cluster(has_pg_cron):
    """The API roles belong to a whole cluster, so these tests have their own."""
    cron = {"shared_preload_libraries": "pg_cron", "cron.database_name": "platform", "cron.host": "127.0.0.1"}
    with Cluster(cron if has_pg_cron else {}) as cluster:
        cluster.execute("create role anon; create role authenticated; create role authenticator login noinherit")
        cluster.execute("grant anon, authenticated to authenticator")
        yield cluster


@pytest.fixture(scope="session")
def platform_template(platform_cluster):
    db = platform_cluster.create_database("platform_template", migrated=False)
    db.execute((Path(__file__).parent / "platform.sql").read_text())
    with psycopg.connect(db.owner_url, autocommit=True) as owner:
        owner.execute(builds.output_of(builds.cli(), "migrate", "--print", "--expose", "public"))
    db.execute("grant hookspin_worker to component")
    db.close()
    return db


@pytest.fixture
def platform(platform_cluster, platform_template):
    """A clean, migrated database that is laid out as Supabase's are."""
    platform_cluster.execute(f"create database platform owner migrator template {platform_template.name}")
    with Database(platform_cluster, "platform") as db:
        db.execute("alter role authenticator in database platform set pgrst.db_schemas = 'public, graphql_public'")
        db.execute("alter role authenticator in database platform set pgrst.db_extra_search_path = 'extensions'")
        yield db
    # Unlike the rest, these changes outlive a database.
    platform_cluster.execute("alter role anon nologin; revoke hookspin_publisher from authenticated")
