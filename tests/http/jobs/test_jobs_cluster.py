"""Daemons on a PostgreSQL server that stops and restarts."""

import contextlib
import os
import signal

from harness import SLOW_CONVERGING, FOREST, run_mdpd, wait_until
from stores import (
    PostgresStore,
    StoreTest,
    await_end,
    await_progress,
    make_forest,
    await_result,
    get_shared_server,
    submit_job,
    upload_model,
)

DELETE_PROGRESS = "DELETE FROM mdpd_chunks WHERE part = 'progress'"


def await_store(daemon, is_up):
    wait_until(lambda: daemon.get_metric("mdpd_store_up") == is_up, "the store to come or go")


class Outages(StoreTest):
    def setUp(self):
        self.server = get_shared_server()
        self.store = PostgresStore(self.server.url)
        self.addCleanup(self.store.remove)

    @contextlib.contextmanager
    def simulate_outage(self):
        self.server.crash()
        try:
            yield
        finally:
            self.server.start()

    def test_a_restart_of_the_database(self):
        daemon = self.start("--workers", 2, "--job-lease", 1)
        by_id = {"model_id": upload_model(daemon, make_forest(3)), "discount": 0.9}
        endless = submit_job(daemon, SLOW_CONVERGING)
        ends_meanwhile = submit_job(
            daemon, SLOW_CONVERGING | {"time_limit": 1, "allow_partial": True}
        )
        await_progress(daemon, ends_meanwhile)
        with self.simulate_outage():
            for response in (daemon.post("/v1/jobs", FOREST), daemon.get(f"/v1/jobs/{endless}")):
                self.assert_problem(response, 503, "busy")
                self.assertIn("Retry-After", response.headers)
            self.assertEqual(daemon.get("/readyz").status, 200)
            self.assertEqual(daemon.post("/v1/solve", by_id).status, 200)
            # This needs a worker, which the job must not hold while it waits to be stored.
            long_solve = SLOW_CONVERGING | {"time_limit": 0.1, "allow_partial": True}
            self.assertEqual(daemon.post("/v1/solve", long_solve).status, 200)
            newcomer = self.start("--job-lease", 60)
            self.assert_problem(newcomer.get("/v1/jobs"), 503, "busy")
        job = await_end(newcomer, ends_meanwhile)
        self.assertEqual((job["state"], job["attempts"]), ("succeeded", 1))
        newcomer.post(f"/v1/jobs/{endless}/cancel")
        self.assertEqual(await_end(daemon, endless)["attempts"], 1)
        self.assertEqual(await_result(daemon, submit_job(daemon, by_id))["status"], "converged")

    def test_a_crash_that_undoes_progress_repeats_no_event(self):
        daemon = self.start()
        job_id = submit_job(daemon, SLOW_CONVERGING)
        events = daemon.stream_events(f"/v1/jobs/{job_id}/events")
        seen = [next(events) for _ in range(1001)]
        self.store.execute_sql(f"UPDATE mdpd_jobs SET progress_bytes = 0; {DELETE_PROGRESS}")
        seen += [next(events) for _ in range(3)]
        daemon.post(f"/v1/jobs/{job_id}/cancel")
        self.assertEqual(
            seen + list(events), list(daemon.stream_events(f"/v1/jobs/{job_id}/events"))
        )

    def test_a_claim_rolled_back_by_a_crash_cannot_write(self):
        daemon = self.start("--workers", 1)
        job_id = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, job_id)
        # As if another daemon had then claimed the job, under the same number.
        self.store.execute_sql(
            "UPDATE mdpd_jobs SET started_at = started_at + 1, lease_until = 2 * lease_until"
        )
        await_end(daemon, submit_job(daemon, FOREST))
        self.assertEqual(daemon.get(f"/v1/jobs/{job_id}").json["state"], "running")

    def test_a_locked_job_blocks_no_other(self):
        dead = self.start("--workers", 2, "--job-lease", 1)
        locked, other = submit_job(dead, SLOW_CONVERGING), submit_job(dead, SLOW_CONVERGING)
        await_progress(dead, other)
        dead.kill()
        with self.store.hold_transaction(
            f"SELECT 1 FROM mdpd_jobs WHERE id = '{locked}' FOR UPDATE"
        ):
            daemon = self.start("--workers", 2)
            await_progress(daemon, other, attempt=2)
        await_progress(daemon, locked, attempt=2)

    def test_an_unresponsive_database(self):
        daemon = self.start()
        await_end(daemon, submit_job(daemon, FOREST))
        with contextlib.ExitStack() as thaw:
            for process in self.server.list_process_ids():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGSTOP)
                    thaw.callback(os.kill, process, signal.SIGCONT)
            self.assert_problem(daemon.get("/v1/jobs"), 503, "busy")
            self.assertEqual(daemon.post("/v1/solve", FOREST).status, 200)
        await_store(daemon, True)
        await_end(daemon, submit_job(daemon, FOREST))

    def test_an_invalid_url_stops_the_daemon_without_logging_its_password(self):
        stranger = self.server.url.replace("user=mdpd", "user=stranger&password=hunter2")
        for url, cause in [(stranger, "stranger"), (f"{stranger}%zz", "not a PostgreSQL URL")]:
            done = run_mdpd("serve", "--listen", "127.0.0.1:0", MDPD_DATABASE=url)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, done.stderr)
            self.assertNotIn("hunter2", done.stdout + done.stderr)
