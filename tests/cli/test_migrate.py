import psycopg

from support import tls
from support.postgres import Cluster
from support.processes import free_port


def schema_of(db):
    return db.dump("--schema-only")


def test_migrating_and_the_printed_script_give_the_same_ledger(cli, ask, cluster, empty_db):
    env = {"DATABASE_URL": f'"{empty_db.owner_url}&pgbouncer=true&pool_timeout=10"\r\n'}
    first = ask("migrate", env=env)
    assert first == {"previousVersion": None, "version": empty_db.one("select count(*) from hookspin.migrations")}
    assert ask("migrate", env=env)["previousVersion"] == first["version"]

    with cluster.create_database(migrated=False) as other, psycopg.connect(other.owner_url, autocommit=True) as owner:
        owner.execute(cli("migrate", "--print").stdout)
        assert schema_of(other) == schema_of(empty_db)


def test_a_newer_ledger_is_left_alone(cli, db):
    db.execute("insert into hookspin.migrations values (999)")
    before = schema_of(db)
    result = cli("migrate", env={"DATABASE_URL": db.owner_url})
    assert result.returncode == 5
    assert "version 999" in result.stderr
    assert schema_of(db) == before


def test_migrators_give_way_to_an_open_transaction_and_to_each_other(cli, db):
    application = db.connect(autocommit=False)
    application.execute("select hookspin.publish('acme', 'a.b', '{}'::json); select from hookspin.delivery_info")
    migrators = [cli.start("migrate", env={"DATABASE_URL": db.owner_url}) for _ in range(2)]
    for migrator in migrators:
        migrator.wait_for_output("Waiting for another transaction")
    application.execute("update hookspin.subscriptions set description = ''")
    application.commit()
    assert [migrator.popen.wait() for migrator in migrators] == [0, 0]
    assert db.one("select count(*) from hookspin.events") == 1


def test_exposing_quotes_the_schema_and_is_all_or_nothing(cli, platform):
    env = {"DATABASE_URL": platform.owner_url}
    platform.execute('create schema "My ""API""" authorization migrator')
    assert cli("migrate", "--expose", 'My "API"', env=env).returncode == 0
    assert platform.one("""select count(*) from pg_proc where pronamespace = '"My ""API""\"'::regnamespace""") == 4
    missing = cli("migrate", "--expose", "nowhere", env=env)
    assert missing.returncode == 1
    assert "nothing was changed" in missing.stderr


def test_connection_faults_are_named_without_the_password(cli):
    for url, code, cause in [
        (None, 2, "set the DATABASE_URL"),
        ("mysql://me:hunter2@127.0.0.1/app", 2, "must have the form postgres://"),
        (f"postgres://me:hunter2@127.0.0.1:{free_port()}/app", 6, "refused"),
    ]:
        result = cli("migrate", env={"DATABASE_URL": url})
        assert result.returncode == code
        assert cause in result.stderr
        assert "hunter2" not in result.stderr


def test_tls_to_postgres_is_verified(cli):
    with Cluster(require_tls=True) as cluster, cluster.create_database(migrated=False) as db:
        url = db.owner_url.replace("disable", "verify-full")
        untrusted = cli("migrate", env={"DATABASE_URL": url})
        assert untrusted.returncode == 6
        assert "sslrootcert" in untrusted.stderr
        trusted = cli("migrate", env={"DATABASE_URL": f"{url}&sslrootcert={tls.authority_file()}"})
        assert trusted.returncode == 0, trusted.stderr
