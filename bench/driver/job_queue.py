"""Graphile Worker, from bench/job-queue."""

import subprocess

from driver.lab import Lab, settle
from driver.measures import Drain, time_drain
from driver.traffic import payload
from support import builds
from support.processes import Process, clean_environment

DIRECTORY = builds.ROOT / "bench/job-queue"

ADD_JOBS = """
select count(*) from graphile_worker.add_jobs(array(
    select (
        'send',
        json_build_object(
            'url', %(url)s::text || number %% %(tenants)s, 'id', gen_random_uuid(), 'body', %(body)s::text
        ),
        null, null, null, null, null, null
    )::graphile_worker.job_spec
    from generate_series(1, %(count)s) as number
))
"""


def drain(lab: Lab) -> Drain:
    if not (DIRECTORY / "node_modules").exists():
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=DIRECTORY, check=True)
    group = lab.receiver.group()
    with lab.cluster.create_database(migrated=False) as db:
        environment = clean_environment() | {"DATABASE_URL": db.owner_url}
        command = ["node", str(DIRECTORY / "worker.js")]
        subprocess.run([*command, "migrate"], env=environment, check=True)
        jobs = {"url": group.url(""), "tenants": lab.tenants, "body": payload(), "count": lab.deliveries}
        count = db.one(ADD_JOBS, jobs)
        settle(db)

        def is_recorded() -> bool:
            return not db.one("select exists (select from graphile_worker._private_jobs)")

        with Process(command, lab.new_directory() / "log", env=environment) as worker:
            return time_drain(group, count, is_recorded, lab.meter(Node=worker.popen.pid))
