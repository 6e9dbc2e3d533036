"""`hookspin init`, and the commands that read its file."""

import psycopg
import pytest
import trustme

from support.database import OWNER
from support.postgres import Cluster
from support.processes import hand_over
from support.tls import loopback_certificate


@pytest.fixture
def init(cli, empty_db):
    return lambda **env: cli("init", env={"DATABASE_URL": empty_db.owner_url, **env})


@pytest.fixture
def file(cli):
    return cli.directory / "hookspin.env"


def settings_in(file):
    return dict(line.removeprefix("SPIN_VARIABLE_").split("=", 1) for line in file.read_text().split())


def test_init_makes_a_limited_login_and_a_private_file_and_prints_no_secret(init, file, empty_db):
    result = init()
    assert result.returncode == 0, result.stderr
    settings = settings_in(file)
    assert file.stat().st_mode & 0o777 == 0o600
    keys = {value for name, value in settings.items() if name.endswith("_KEY")}
    password = psycopg.conninfo.conninfo_to_dict(settings["DATABASE_URL"])["password"]
    assert len(keys) == 5 and not any(secret in result.stdout + result.stderr for secret in [*keys, password])
    with psycopg.connect(settings["DATABASE_URL"], autocommit=True) as component:
        [(login, limit)] = component.execute("select rolname, rolconnlimit from pg_roles where rolname = user")
        component.execute("select hookspin.worker_run_status()")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            component.execute("select from hookspin.secrets")
    assert 0 < limit <= 20 and login != OWNER
    assert empty_db.column("select role_name from hookspin.workers") == [login]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_init_again_replaces_nothing_and_adds_what_is_missing(init, file, empty_db, encoding):
    init()
    first = settings_in(file)
    assert init().returncode == 0 and settings_in(file) == first

    # As an editor on Windows saves it, with one key taken out.
    lines = [
        f'export {line.replace("=", chr(61) + chr(34), 1)}"'
        for line in file.read_text().split()
        if "OPERATOR" not in line
    ]
    file.write_bytes("\r\n".join(["# Ours", *lines]).encode(encoding))
    assert init().returncode == 0
    added = file.read_text().removeprefix("\n".join(["# Ours", *lines])).split()
    assert [line.partition("=")[0] for line in added] == ["SPIN_VARIABLE_OPERATOR_KEY"]
    assert empty_db.one("select count(*) from hookspin.workers") == 1


def test_init_takes_only_the_sealing_key_that_opens_a_ledgers_secrets(init, file, empty_db, start_app, receiver):
    empty_db.migrate()
    start_app(db=empty_db, sealing_key="k" * 32).subscribe(receiver.url)
    for given in {}, {"SPIN_VARIABLE_SEALING_KEY": "x" * 32}, {"SPIN_VARIABLE_SEALING_KEY": "short"}:
        refused = init(**given)
        assert refused.returncode and "SPIN_VARIABLE_SEALING_KEY" in refused.stderr and not file.exists()
    assert "component can also act as the component" in init(SPIN_VARIABLE_SEALING_KEY="k" * 32).stderr
    assert settings_in(file)["SEALING_KEY"] == "k" * 32


def test_another_servers_login_is_not_made_here(init, empty_db):
    theirs = f"postgres://theirs:secret@db.example.com/{empty_db.name}"
    assert "names another server" in init(SPIN_VARIABLE_DATABASE_URL=theirs).stderr
    assert empty_db.one("select to_regrole('theirs')") is None


def test_a_file_serves_one_database(init, cluster, file):
    init()
    before = file.read_text()
    with cluster.create_database(migrated=False) as other:
        assert "HOOKSPIN_SETTINGS" in init(DATABASE_URL=other.owner_url).stderr
        assert other.one("select to_regnamespace('hookspin')") is None
        assert init(DATABASE_URL=other.owner_url, HOOKSPIN_SETTINGS="second.env").returncode == 0
    assert file.read_text() == before
    assert settings_in(file.with_name("second.env"))["DATABASE_URL"].split("@")[0] not in before


def test_a_local_server_with_a_self_signed_certificate_needs_no_sslmode(cli, file):
    with Cluster() as cluster, cluster.create_database(migrated=False) as db:
        pem = cluster.directory / "own.pem"
        loopback_certificate(trustme.CA()).private_key_and_cert_chain_pem.write_to_path(pem)
        hand_over(pem).chmod(0o600)
        for name, value in {"ssl": "on", "ssl_cert_file": pem, "ssl_key_file": pem}.items():
            cluster.execute(f"alter system set {name} = '{value}'")
        cluster.restart("fast")
        url = db.owner_url.partition("?")[0]
        assert "certificate" in cli("init", env={"DATABASE_URL": f"{url}?sslmode=require"}).stderr
        assert cli("init", env={"DATABASE_URL": url}).returncode == 0
    assert settings_in(file)["DATABASE_URL"].endswith("?sslmode=disable")


def test_the_files_keys_go_only_to_the_files_component(cli, file, start_receiver):
    ours, theirs = start_receiver(), start_receiver()
    file.write_text(f"HOOKSPIN_URL={ours.url}  # Ours\nSPIN_VARIABLE_API_KEY='n$e#w, old' # Both\n")
    cli("whoami")
    assert ours.requests[0].headers["authorization"] == "Bearer n$e#w"
    assert "set the HOOKSPIN_API_KEY" in cli("whoami", env={"HOOKSPIN_URL": theirs.url}).stderr
    assert theirs.requests == []
    file.write_text("a secret on its own\n")
    assert cli("whoami").stderr == "error: line 1 of hookspin.env is not NAME=value\n"


def test_a_hosts_limits_are_written_and_never_silently_left_as_anothers(cli, file, empty_db, start_app):
    env = {"DATABASE_URL": empty_db.owner_url}
    assert cli("init", "--host", "akamai-standard", env=env).returncode == 0
    settings = settings_in(file)
    limits = [settings[name] for name in ("RUN_SECONDS", "MEMORY_MIB", "CPU_MS", "EGRESS")]
    assert limits == ["15", "20", "500", "allowlist"]
    assert sum(len(name) + len(value) for name, value in settings.items()) < 4096
    assert "RUN_SECONDS is 15, where this host takes 30" in cli("init", "--host", "fermyon-cloud", env=env).stderr
    assert cli("init", env=env).returncode == 0 and settings_in(file) == settings
    # This allowlist denies the guard's probe, so it opens no connection.
    variables = {name.lower(): value for name, value in settings.items()} | {"allowed_host2": None}
    assert start_app(db=empty_db, **variables).dispatch()["claimed"] == 0
