"""What the soak does to a working system. Each fault returns once it is over."""

import signal
import time

from soak.checker import LEASE

# Only an answer that carries a claim holds an endpoint's URL.
CLAIM = b"://127.0.0.1"


def wait_for_attempts(rig):
    arrived = len(rig.endpoints.log)
    rig.keep_busy_until(lambda: len(rig.endpoints.log) > arrived, "a request")


def catch_a_claim(rig):
    answer = rig.proxy.catch_answer(CLAIM)
    rig.keep_busy_until(answer.caught.is_set, "a claim's answer")
    return answer


def last_briefly(rig):
    time.sleep(rig.random.uniform(0.2, 1))


def kill_a_runtime(rig):
    app = rig.random.choice(rig.apps)
    wait_for_attempts(rig)
    app.kill()
    app.start()
    rig.skip(LEASE)


def crash_postgres(rig):
    wait_for_attempts(rig)
    rig.db.cluster.restart("immediate")
    rig.db.close()


def cut_the_connections(rig):
    wait_for_attempts(rig)
    rig.proxy.refuse()
    last_briefly(rig)
    rig.proxy.restore()


def stall_the_connections(rig):
    wait_for_attempts(rig)
    rig.proxy.stall()
    last_briefly(rig)
    rig.proxy.restore()


def cut_between_a_commit_and_its_answer(rig):
    catch_a_claim(rig).lose()
    rig.skip(LEASE)


def stall_between_a_commit_and_its_answer(rig):
    answer = catch_a_claim(rig)
    outlive_the_leases(rig)
    answer.deliver()


def freeze_a_runtime_past_its_leases(rig):
    app = rig.random.choice(rig.apps)
    wait_for_attempts(rig)
    app.process.signal(signal.SIGSTOP)
    outlive_the_leases(rig)
    app.process.signal(signal.SIGCONT)


def hold_up_results_past_their_leases(rig):
    waiting = "select exists (select from pg_stat_activity where wait_event_type = 'Lock' and query ~ 'exchange')"
    answer = catch_a_claim(rig)
    with rig.lanes_locked():
        answer.deliver()
        rig.wait_until(lambda: rig.db.one(waiting), "results that wait for a lock")
        rig.db.advance(LEASE)


def take_an_endpoint_down(rig):
    rig.endpoints.down = "plain-1a"
    is_open = "select exists (select from hookspin.lanes where probe_at is not null)"
    rig.keep_busy_until(lambda: rig.db.one(is_open), "the breaker to open")
    rig.endpoints.down = None


def wait_for_traffic(rig, requests=60):
    goal = len(rig.endpoints.log) + requests
    rig.keep_busy_until(lambda: len(rig.endpoints.log) >= goal, "requests")


def call(rig, method, path, **body):
    """A connection that an earlier fault broke may fail the first try."""
    rig.wait_until(lambda: rig.apps[0].api.request(method, path, json=body or None).is_success, path)


def pause_a_subscription(rig):
    endpoint = rig.endpoints.named(rig.random.choice(["plain-2a", "ordered", "paced"]))
    wait_for_attempts(rig)
    call(rig, "POST", f"{endpoint.path}/pause")
    since = rig.db.now().timestamp()
    wait_for_traffic(rig)
    endpoint.spells.append((since, rig.db.now().timestamp(), {"count": 0, "perSeconds": 1}))
    call(rig, "POST", f"{endpoint.path}/resume")


def limit_a_subscription(rig):
    endpoint, rate = rig.endpoints.named(rig.random.choice(["plain-1b", "ordered"])), {"count": 3, "perSeconds": 1}
    wait_for_attempts(rig)
    call(rig, "PATCH", endpoint.path, rateLimit=rate)
    since = rig.db.now().timestamp()
    wait_for_traffic(rig)
    endpoint.spells.append((since, rig.db.now().timestamp(), rate))
    call(rig, "PATCH", endpoint.path, rateLimit=None)


def delete_a_subscription(rig):
    call(rig, "GET", "/v1/retention")
    endpoint = rig.endpoints.add(rig.apps[0], "plain-1", ordered=True, maxInFlight=2)
    wait_for_traffic(rig)
    endpoint.deleted_at = time.time()
    call(rig, "DELETE", endpoint.path)


def prune_all_that_has_finished(rig):
    # A publisher that is still retrying needs its idempotency keys.
    rig.wait_until(rig.publishers.is_idle, "the publishers")
    rig.db.execute("alter table hookspin.retention drop constraint if exists retention_within_bounds")
    goal = len(rig.endpoints.log) + 60

    def has_pruned_under_load():
        rig.db.execute("update hookspin.retention set days = 0, next_walk_at = hookspin.clock()")
        return not rig.db.one("select hookspin.prune_history()") and len(rig.endpoints.log) >= goal

    rig.keep_busy_until(has_pruned_under_load, "pruning")
    rig.db.execute("select hookspin.set_retention(null)")


def outlive_the_leases(rig):
    """Returns once other runs have taken over."""
    rig.skip(LEASE + 3)
    expired = "select count(*) from hookspin.claims where leased_at <= hookspin.clock() - hookspin.lease_duration()"
    rig.wait_until(lambda: rig.db.one(expired) == 0, "the expired leases' recovery")


ALL = [
    kill_a_runtime,
    crash_postgres,
    cut_the_connections,
    stall_the_connections,
    cut_between_a_commit_and_its_answer,
    stall_between_a_commit_and_its_answer,
    freeze_a_runtime_past_its_leases,
    hold_up_results_past_their_leases,
    take_an_endpoint_down,
    pause_a_subscription,
    limit_a_subscription,
    delete_a_subscription,
    prune_all_that_has_finished,
]
