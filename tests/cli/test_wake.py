import json
import os
import threading

from support.receiver import Reply
from support.waiting import wait_until


def test_wake_delivers_through_an_outage_and_stops_on_a_wrong_key(cli, app, receiver):
    app.subscribe(receiver.url)
    waker = cli.start("wake", app=app, env={"WEBHOOK_WORKER_SECRET": f'"{app.worker_key}"\r\n'})
    app.publish('"before"')
    receiver.wait_for(1)
    wait_until(lambda: app.deliveries(state="succeeded"), "the result to be recorded")

    app.kill()
    waker.wait_for_output("no answer from .*still trying")
    app.publish('"during"')
    app.start()
    assert [request.json() for request in receiver.wait_for(2)] == ["before", "during"]
    waker.wait_for_output("runs are going again")

    wrong = cli("wake", app=app, env={"WEBHOOK_WORKER_SECRET": app.api_key})
    assert wrong.returncode == 3
    assert "WEBHOOK_WORKER_SECRET was refused" in wrong.stderr


class Runs:
    """Plays the component's two routes. Each run that is asked for goes on claiming."""

    def __init__(self, receiver):
        self.claiming, self.polls, self.seconds, self.is_saturated, self.refusals = 0, 0, 0, False, 0
        self.is_cpu_bound = False
        self._lock = threading.Lock()
        receiver.reply(self._answer)

    def _answer(self, request):
        with self._lock:
            if request.method == "GET":
                self.polls += 1
                saturated = self.claiming * self.is_saturated
                status = {"claiming": self.claiming, "saturated": saturated, "claimingSeconds": self.seconds}
                status["cpuBound"] = self.claiming * self.is_cpu_bound
                return Reply(body=json.dumps(status).encode())
            if self.refusals:
                self.refusals -= 1
                return Reply(503, body=b'{"detail": "pass the runtime config"}')
            self.claiming, self.seconds = self.claiming + 1, 12
            return Reply(hang=True)

    def settles_at(self, count):
        wait_until(lambda: self.claiming >= count, f"{count} runs")
        polls = self.polls
        wait_until(lambda: self.polls >= polls + 2, "two more polls")
        return self.claiming == count


def test_wake_adds_runs_for_a_backlog_and_hands_over_past_the_limit(cli, receiver):
    runs = Runs(receiver)
    runs.refusals = 2
    waker = cli.start("wake", "--max-runs", 3, env={"HOOKSPIN_URL": receiver.url, "WEBHOOK_WORKER_SECRET": "key"})
    assert runs.settles_at(1)
    assert waker.output.count("pass the runtime config") == 1
    runs.is_saturated = True
    assert runs.settles_at(3)
    runs.seconds = 0.9
    assert runs.settles_at(4)


def test_by_default_wake_passes_the_number_of_cores_only_with_runs_that_wait(cli, receiver):
    runs = Runs(receiver)
    runs.is_saturated = runs.is_cpu_bound = True
    everything = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(everything)])
    try:
        cli.start("wake", env={"HOOKSPIN_URL": receiver.url, "WEBHOOK_WORKER_SECRET": "key"})
    finally:
        os.sched_setaffinity(0, everything)
    assert runs.settles_at(2)
    runs.is_cpu_bound = False
    assert runs.settles_at(4)
