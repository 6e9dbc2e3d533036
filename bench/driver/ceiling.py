"""The most that the runtime can send: bench/ceiling signs and sends, with no database."""

import time
from concurrent.futures import ThreadPoolExecutor

from driver.lab import Lab
from driver.measures import Drain, time_drain
from driver.traffic import Scheme, built, payload
from support.app import App, answer

MANIFEST = """
spin_manifest_version = 2
application = {{ name = "ceiling" }}

[[trigger.http]]
route = "/..."
component = "ceiling"

[component.ceiling]
source = "{source}"
allowed_outbound_hosts = ["http://127.0.0.1:*", "https://127.0.0.1:*"]
"""


def drain(lab: Lab, instances: int, scheme: Scheme, delay_ms: int) -> Drain:
    directory = lab.new_directory()
    manifest = directory / "spin.toml"
    manifest.write_text(MANIFEST.format(source=built("wasm32-wasip2/release/ceiling.wasm")))
    group = lab.receiver.group(scheme, delay_ms)
    each = lab.deliveries // instances
    order = {"urls": [group.url(number) for number in range(lab.tenants)], "count": each, "body": payload()}
    with (
        lab.cluster.create_database(migrated=False) as unused,
        App(unused, directory, manifest=manifest) as app,
        ThreadPoolExecutor(instances) as threads,
    ):
        meter, began_at = lab.meter(runtime=app.process.popen.pid), time.time()
        answers = list(threads.map(lambda _: answer(app.http.post("/", json=order), 200), range(instances)))
        if answers != [each] * instances:
            raise RuntimeError(f"each instance sent {each:,}, and these many succeeded: {answers}")
        return time_drain(group, each * instances, lambda: True, meter, began_at)
