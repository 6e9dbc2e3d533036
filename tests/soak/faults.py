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


def outlive_the_leases(rig):
    """Returns once other runs have taken over."""
    rig.skip(LEASE + 3)
    expired = "select count(*) from hookspin.queue where leased_at <= hookspin.clock() - hookspin.lease_duration()"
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
]
