from support.database import OWNER
from support.postgres import Cluster
from support.worker import publish, subscribe

THEIRS = """
create table invoices (id integer primary key, tenant text);
create trigger announce after insert on invoices
    for each row execute function hookspin.publish_row_change('invoice', 'tenant', 'id');
create view failures as select * from hookspin.delivery_info where state = 'failed';
create view hookspin.failure_count as select count(*) from failures;
create function pay() returns void language plpgsql as $$ begin perform hookspin.publish('a', 'b', '{}'); end $$
"""


def test_it_names_what_depends_on_the_ledger_and_asks(cli, db):
    db.execute("drop schema test_clock cascade")
    db.migrate()
    db.connect(OWNER).execute(THEIRS)
    subscribe(db)
    publish(db)
    env = {"DATABASE_URL": db.owner_url}
    before = db.dump()
    for answer in "", "y\n":
        refused = cli("uninstall", env=env, input=answer)
        assert refused.returncode == 2
        assert db.dump() == before
    assert refused.stderr.splitlines()[1:8] == [
        "Subscriptions: 1. Events: 1. Deliveries not yet sent: 1.",
        "These depend on it, and will be dropped too:",
        "  trigger announce on table public.invoices",
        "  view hookspin.failure_count",
        "  view public.failures",
        "These call it, and will fail until you change them:",
        "  function public.pay()",
    ]

    assert cli("uninstall", env=env, input=f" {db.name}\r\n").returncode == 0
    assert db.one("select to_regnamespace('hookspin')") is None
    db.execute("insert into invoices values (1, 'acme')")
    # Another database's ledger uses them.
    assert db.one("select to_regrole('hookspin_worker')")
    assert "no ledger" in cli("uninstall", env=env).stdout


def test_the_last_ledger_leaves_the_cluster_as_it_found_it(cli):
    with Cluster() as cluster, cluster.create_database(migrated=False) as db:
        db.execute("create role authenticated")
        env = {"DATABASE_URL": db.owner_url}
        before = db.dump(), db.column("select rolname from pg_roles order by 1")
        assert cli("migrate", "--expose", "public", env=env).returncode == 0
        assert cli("uninstall", "--yes", env=env).returncode == 0
        assert (db.dump(), db.column("select rolname from pg_roles order by 1")) == before
