import contextlib
from concurrent.futures import ThreadPoolExecutor

from support.receiver import Reply
from support.waiting import wait_until
from support.worker import deliveries


def test_a_brief_database_fault_does_not_throw_away_the_results_that_a_run_holds(db, proxy, start_app, start_receiver):
    app = start_app()

    def wait_for_a_reconnection():
        refused = proxy.refused
        wait_until(lambda: proxy.refused > refused + 1, "the run to try again with its results")

    @contextlib.contextmanager
    def connection_cut():
        proxy.refuse()
        yield
        wait_for_a_reconnection()
        proxy.restore()

    @contextlib.contextmanager
    def postgres_crashed():
        db.cluster.stop("immediate")
        db.close()
        yield
        wait_for_a_reconnection()
        db.cluster.start()

    @contextlib.contextmanager
    def statement_cancelled():
        cancel = "select pg_cancel_backend(pid) from pg_stat_activity where wait_event_type = 'Lock'"
        with db.connect(autocommit=False) as holder:
            holder.execute("select from hookspin.lanes for update")
            yield
            wait_until(lambda: db.rows(cancel), "results that wait for a lock")

    @contextlib.contextmanager
    def schema_upgraded():
        db.execute("insert into hookspin.migrations values (1000)")
        upgraded_at = db.one("select now()")
        met = "select 1 from pg_stat_activity where query ~ '^call hookspin' and state = 'idle' and query_start > %s"
        wait_until(lambda: db.rows(met, [upgraded_at]), "the run to meet the new schema")
        yield

    for fault in connection_cut, postgres_crashed, statement_cancelled, schema_upgraded:
        workspace, receiver = fault.__name__, start_receiver()
        receiver.reply(Reply(hang=True))
        app.subscribe(receiver.url, workspace)
        for _ in range(3):
            app.publish(workspace=workspace)
        with ThreadPoolExecutor() as threads:
            run = threads.submit(app.wake)
            receiver.wait_for(3)
            with fault():
                receiver.release()
        assert run.result().status_code == 503, workspace
        assert [(row.ending, row.attempt_count) for row in deliveries(db, workspace)] == [("delivered", 1)] * 3
        assert len(receiver.requests) == 3
