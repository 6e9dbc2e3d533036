"""The job, on real pg_cron. pg_net and Vault are doubles, so a test sends on what the job has queued."""

import pytest

from support.waiting import wait_until

URL = "https://hooks.example.com/dispatch"
KEY = "first-worker-key-" + "k" * 32


@pytest.fixture
def setup(cli, platform, has_pg_cron):
    if not has_pg_cron:
        pytest.skip("pg_cron is not installed")
    platform.execute("create extension pg_cron; grant usage on schema cron to migrator")
    usual = {"DATABASE_URL": platform.owner_url, "WEBHOOK_DISPATCH_URL": URL, "WEBHOOK_WORKER_SECRET": KEY}
    return lambda *arguments, **env: cli("setup", "scheduler", *(arguments or ["--api-is-off"]), env=usual | env)


def play_one_tick(db):
    """Runs the job's text with a sleep that only moves a counter. Returns each call with its second."""
    connection = db.connect()
    connection.execute(
        """create schema played; grant usage on schema played to public;
        create function played.pg_sleep(integer) returns text language sql
            return set_config('played.seconds', (current_setting('played.seconds')::integer + $1)::text, false);
        alter table net.http_request_queue add second integer default current_setting('played.seconds', true)::integer;
        set played.seconds = 0;
        set role migrator"""
    )
    connection.execute(db.one("select command from cron.job").replace("pg_sleep", "played.pg_sleep"))
    # pg_cron may be running the job too. Its calls have no second.
    return db.rows("select *, xmin::text as transaction from net.http_request_queue where second >= 0 order by id")


@pytest.mark.parametrize("has_vault", [True, False])
def test_one_job_holds_only_references_and_can_be_updated_and_removed(cli, setup, platform, has_vault):
    def doctor(key):
        return cli(
            "doctor",
            "--audit-only",
            "--api-is-off",
            env={"DATABASE_URL": platform.owner_url, "WEBHOOK_WORKER_SECRET": key},
        )

    if not has_vault:
        platform.execute("drop schema vault cascade")
    platform.execute("select hookspin.publish('acme', 'kept', '{}'::json)")
    assert setup().returncode == 0
    new_key = KEY.replace("first", "second")
    assert "setup scheduler` again" in doctor(new_key).stdout
    assert setup(WEBHOOK_WORKER_SECRET=f'"{new_key}"\r\n').returncode == 0
    assert doctor(new_key).returncode == 0

    job = platform.one("select * from cron.job")
    assert job.jobname == "hookspin-dispatch"
    assert ("vault." in job.command) == has_vault
    assert not any(secret in job.command for secret in ("worker-key-", "example.com"))
    calls = play_one_tick(platform)
    tick = {"30 seconds": 30, "* * * * *": 60}[job.schedule]
    assert [call.second for call in calls] == list(range(0, tick, 10))
    assert len({call.transaction for call in calls}) == len(calls)
    assert {(call.url, call.headers["X-Webhook-Worker-Key"]) for call in calls} == {(f"{URL}?every=10", new_key)}

    assert "Removed" in setup("--remove").stdout
    assert "There is no job" in setup("--remove").stdout
    assert platform.one("select count(*) from cron.job") == 0
    assert "worker-key-" not in platform.dump("--exclude-schema=net")
    assert platform.one("select type from hookspin.events") == "kept"


def test_pg_cron_runs_the_job_and_its_call_delivers(setup, platform, start_app, receiver):
    app = start_app(db=platform)
    app.subscribe(receiver.url)
    app.publish('"by cron"')
    assert setup(WEBHOOK_DISPATCH_URL=f"{app.url}/dispatch", WEBHOOK_WORKER_SECRET=app.worker_key).returncode == 0
    # This spares the wait for a tick.
    platform.execute("select cron.alter_job(jobid, schedule => '@reboot') from cron.job")
    platform.cluster.restart()
    platform.close()

    call = wait_until(lambda: platform.rows("select * from net.http_request_queue"), "the job's first call")[0]
    assert platform.one("select bool_and(status <> 'failed') from cron.job_run_details")
    assert app.http.post(call.url, headers=call.headers, content=call.body).status_code == 202
    assert receiver.wait_for(1)[0].json() == "by cron"


def test_nothing_is_stored_or_scheduled_until_all_is_well(setup, platform):
    for env, cause in [
        ({"WEBHOOK_DISPATCH_URL": "http://hooks.example.com/dispatch"}, "must use https"),
        ({"WEBHOOK_DISPATCH_URL": "https://hooks.example.com"}, "/dispatch at its end"),
        ({"WEBHOOK_WORKER_SECRET": "short"}, "at least 32"),
    ]:
        refused = setup(**env)
        assert refused.returncode == 2
        assert cause in refused.stderr
    platform.execute("create view leak as table vault.decrypted_secrets; grant select on leak to anon")
    audited = setup()
    assert audited.returncode == 1
    assert "public.leak -> vault.decrypted_secrets" in audited.stdout
    platform.execute("drop view leak; drop schema net cascade")
    assert "lacks pg_net" in setup().stderr
    assert platform.one("select (select count(*) from cron.job) + (select count(*) from vault.secrets)") == 0


def test_a_job_that_starts_no_run_or_is_another_roles_is_named(cli, setup, platform):
    assert setup().returncode == 0
    assert "belongs to migrator" in setup(DATABASE_URL=platform.url).stderr
    platform.execute(
        """select cron.alter_job(jobid, schedule => '0 0 1 1 *') from cron.job;
        insert into cron.job_run_details (jobid, runid, username, status, start_time, end_time)
        select jobid, 1000, username, 'succeeded', now() - interval '1 min', now() - interval '10 s' from cron.job"""
    )
    result = cli("doctor", "--audit-only", "--api-is-off", env={"DATABASE_URL": platform.owner_url})
    assert result.returncode == 1 and "started no run" in result.stdout


def test_a_tick_fits_in_its_roles_statement_timeout(setup, platform):
    platform.execute("alter role migrator in database platform set statement_timeout = '8s'")
    assert setup().returncode == 0
    assert [call.second for call in play_one_tick(platform)] == [0]
