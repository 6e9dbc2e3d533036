"""Later releases, made by editing a copy of sql/, on today's ledger."""

import pytest

from support.database import OWNER
from support.worker import Worker, publish, subscribe

EXTRA = """\
create type hookspin.pair as (a integer);
create or replace function hookspin.first_of(pair hookspin.pair) returns integer language sql return pair.a;
create or replace function hookspin.extra(a integer) returns integer return hookspin.first_of(row(a)::hookspin.pair);
create or replace function hookspin.noted() returns trigger language plpgsql as $$ begin return null; end $$;
create or replace trigger noted after insert on hookspin.replays for each row execute function hookspin.noted();
"""


@pytest.fixture
def ledger(empty_db, release):
    """Has the functions of EXTRA, one of them public."""
    release.write("functions/extra.sql", EXTRA)
    release.edit("grants.sql", "hookspin.origin_of,", "hookspin.origin_of, hookspin.extra,")
    release.apply(empty_db)
    return empty_db


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("extra(a integer) returns integer", "extra(a integer) returns bigint"),
        ("extra(a integer)", "extra(a integer, b text default '')"),
        (
            "(pair hookspin.pair) returns integer language sql return pair.a",
            "(p hookspin.pair) returns integer return p.a",
        ),
        ("as (a integer)", "as (a smallint)"),
        ("trigger noted after insert", "trigger renamed before update"),
    ],
)
def test_a_changed_definition_ends_as_in_a_fresh_ledger(cluster, ledger, release, catalog, old, new):
    release.edit("functions/extra.sql", old, new)
    release.apply(ledger)
    with cluster.create_database(migrated=False) as fresh:
        release.apply(fresh)
        assert catalog(ledger) == catalog(fresh)
    assert ledger.one("select hookspin.extra(7)") == 7


def test_the_claims_own_types_can_change(db, release):
    release.edit("functions/dispatch/claim.sql", "slots integer[],", "slots bigint[],")
    before = db.one("select 'hookspin.claim'::regtype::oid")
    release.apply(db)
    assert db.one("select 'hookspin.claim'::regtype::oid") != before
    subscribe(db)
    publish(db)
    assert len(Worker(db).drain()) == 1


def test_what_a_release_no_longer_has_is_removed(cluster, ledger, catalog):
    ledger.execute("grant select on hookspin.secrets to hookspin_reader")
    ledger.migrate()
    with cluster.create_database(migrated=False) as fresh:
        fresh.migrate()
        assert catalog(ledger) == catalog(fresh)


def test_a_users_grant_follows_a_function_whose_signature_changes(ledger, release):
    ledger.execute("grant execute on function hookspin.extra to pg_monitor")
    release.edit("functions/extra.sql", "extra(a integer)", "extra(a integer, b text default '')")
    release.apply(ledger)
    assert ledger.one("select has_function_privilege('pg_monitor', 'hookspin.extra(integer, text)', 'execute')")


def test_a_users_view_is_never_dropped_with_a_function(ledger, release, catalog):
    ledger.connect(OWNER).execute("create view theirs as select hookspin.extra(1)")
    before = catalog(ledger)
    release.edit("functions/extra.sql", "extra(a integer) returns integer", "extra(a integer) returns bigint")
    result = release.try_on(ledger)
    assert result.returncode == 5
    assert "view public.theirs depends on function hookspin.extra(integer)" in result.stderr
    assert catalog(ledger) == before


@pytest.mark.parametrize(("is_listed", "cause"), [(False, "SHA256SUMS"), (True, "migration 2 is not the one")])
def test_an_applied_migration_cannot_change(db, release, catalog, is_listed, cause):
    before = catalog(db)
    release.edit("migrations/0002_authority.sql", "create table", "create  table")
    if is_listed:
        release.list_migrations()
    result = release.try_on(db)
    assert (result.returncode, cause in result.stderr) == (5, True), result.stderr
    assert catalog(db) == before


def test_windows_line_ends_change_nothing(empty_db, release, catalog):
    release.apply(empty_db)
    before = catalog(empty_db)
    for path in filter(lambda path: path.is_file(), release.folder.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    release.apply(empty_db)
    assert catalog(empty_db) == before


def test_an_older_release_is_refused_on_a_newer_ledger_of_the_same_version(db, release):
    db.execute(
        """create or replace function hookspin.installation(out version integer, out release text)
        language sql as $$ select max(version), '0.10.0' from hookspin.migrations $$"""
    )
    result = release.try_on(db)
    assert result.returncode == 5
    assert "functions of Hookspin 0.10.0" in result.stderr
