import re

import psycopg
import pytest

from support import builds
from support.database import OWNER
from support.postgres import Cluster
from support.worker import Worker, publish, subscribe

API_ROLES = ["anon", "authenticated", "service_role"]


def dump(db, *options):
    return db.dump("--schema=hookspin", *options)


@pytest.fixture(scope="module")
def bare_cluster():
    """Roles belong to a cluster, so tests that make or need their own keep off the shared one."""
    with Cluster() as cluster:
        yield cluster


def test_installing_needs_no_superuser_or_extension_and_stays_in_its_schema(empty_db):
    def outside():
        return empty_db.dump("--exclude-schema=hookspin", "--schema-only").count("\n")

    before = outside()
    assert not empty_db.one("select rolsuper from pg_roles where rolname = %s", [OWNER])
    empty_db.migrate()
    assert outside() == before
    assert empty_db.column("select extname from pg_extension") == ["plpgsql"]


def test_migrating_again_equals_a_fresh_install_and_keeps_the_data(empty_db):
    db = empty_db
    db.migrate()
    fresh = dump(db, "--schema-only")
    subscribe(db)
    publish(db)
    Worker(db).drain(500)
    data = sorted(dump(db, "--data-only").splitlines())
    # What an older release may have left behind.
    db.execute(
        """create or replace function hookspin.lease_duration() returns interval return interval '1 second';
        grant execute on function hookspin.clock to public;
        update hookspin.contracts set budget_ms = 1"""
    )
    db.migrate()
    assert dump(db, "--schema-only") == fresh
    assert sorted(dump(db, "--data-only").splitlines()) == data


def test_concurrent_migrators_take_turns(empty_db, in_background):
    script = builds.install_sql()
    first, second = empty_db.connect(OWNER), empty_db.connect(OWNER)
    first.execute("begin")
    first.execute(script)
    waiting = in_background(second.execute, script)
    empty_db.wait_until_blocked(second)
    first.execute("commit")
    waiting.result()
    versions = empty_db.column("select version from hookspin.migrations order by 1")
    assert versions == list(range(1, len(list(builds.ROOT.glob("sql/migrations/*.sql"))) + 1))


def test_migrating_does_not_wait_for_an_open_publisher(db):
    subscribe(db)
    application = db.connect("hookspin_publisher", autocommit=False)
    application.execute("select hookspin.publish('acme', 'invoice.paid', '{}')")
    migrator = db.connect(OWNER)
    migrator.execute("set lock_timeout = '5s'")
    migrator.execute(builds.install_sql())
    application.commit()
    assert len(Worker(db).drain()) == 1


def test_a_migrator_without_createrole_is_told_which_roles_to_make(bare_cluster):
    with bare_cluster.create_database(migrated=False) as db:
        db.execute("drop role if exists hookspin_publisher, hookspin_authority, hookspin_worker, hookspin_reader")
        db.execute(f"create role plain; grant create on database {db.name} to plain")
        with pytest.raises(psycopg.Error, match=r"hookspin_publisher is missing.*CREATEROLE"):
            db.connect("plain").execute(builds.install_sql())
        assert db.one("select to_regnamespace('hookspin')") is None
        for role in "publisher", "authority", "worker", "reader":
            db.execute(f"create role hookspin_{role}")
        db.connect("plain").execute(builds.install_sql())
        assert publish(db)


def test_default_grants_like_supabases_are_taken_back(bare_cluster):
    with bare_cluster.create_database(migrated=False) as db:
        for role in API_ROLES:
            db.execute(f"create role {role}")
            for kind in "tables", "sequences", "functions", "schemas":
                db.execute(f"alter default privileges for role {OWNER} grant all on {kind} to {role}")
        migrator = db.connect(OWNER)
        migrator.execute("create table public.theirs ()")
        migrator.execute(builds.install_sql())
        grantees = set(re.findall(r"(?m)^GRANT .* TO (\w+);$", dump(db, "--schema-only")))
        assert {grantee.split("_")[0] for grantee in grantees} == {"hookspin"}
        assert db.one("select has_table_privilege('anon', 'public.theirs', 'select')")
