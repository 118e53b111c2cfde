"""Jobs across kills, restarts, several daemons and failing stores."""

import json
import os
import resource
import signal
import stat
import time
from datetime import datetime
from pathlib import Path

from harness import SLOW_CONVERGING, FOREST, run_mdpd, wait_until
from stores import (
    StoreTest,
    list_all_pages,
    await_end,
    await_progress,
    make_forest,
    on_both_stores,
    await_result,
    submit_job,
    upload_model,
)

SHORT_LEASE = ("--job-lease", 0.5)


@on_both_stores
class Durability(StoreTest):
    def test_accepted_jobs_survive_a_kill(self):
        daemon = self.start("--workers", 1, *SHORT_LEASE)
        finished = submit_job(daemon, FOREST)
        result = await_result(daemon, finished)
        running, queued = submit_job(daemon, SLOW_CONVERGING), submit_job(daemon, FOREST)
        await_progress(daemon, running)
        daemon.kill()
        daemon = self.start("--workers", 2)
        self.assertEqual(await_result(daemon, finished), result)
        self.assertEqual(await_result(daemon, queued)["value"], result["value"])
        self.assertEqual(await_progress(daemon, running, attempt=2)["state"], "running")

    def test_a_job_that_keeps_being_interrupted_fails_alone(self):
        flags = ("--workers", 2, "--job-attempts", 3, *SHORT_LEASE)
        daemon = self.start(*flags)
        culprit, bystander = submit_job(daemon, SLOW_CONVERGING), submit_job(
            daemon, SLOW_CONVERGING
        )
        for attempt in (1, 2):
            await_progress(daemon, culprit, attempt)
            await_progress(daemon, bystander, attempt)
            daemon.kill()
            daemon = self.start(*flags)

        def has_running_and_queued_job():
            jobs = {job["state"]: job for job in list_all_pages(daemon, "jobs")}
            return len(jobs) == 2 and jobs["running"]["attempts"] == 3 and jobs

        jobs = wait_until(has_running_and_queued_job)
        daemon.kill()
        daemon = self.start(*flags)
        job = await_end(daemon, jobs["running"]["id"])
        self.assertEqual((job["state"], job["code"], job["attempts"]), ("failed", "interrupted", 3))
        self.assert_problem(daemon.get(f"/v1/jobs/{job['id']}/result"), 500, "interrupted")
        await_progress(daemon, jobs["queued"]["id"], attempt=3)

    def test_crashes_at_startup_count_against_no_job(self):
        daemon = self.start("--job-attempts", 3, *SHORT_LEASE)
        job_id = submit_job(daemon, SLOW_CONVERGING)
        for attempt in (1, 2):
            await_progress(daemon, job_id, attempt)
            daemon.kill()
            restarted = time.time()
            daemon = self.start("--job-attempts", 3, *SHORT_LEASE)
        started_at = await_progress(daemon, job_id, attempt=3)["started_at"]
        self.assertGreater(datetime.fromisoformat(started_at).timestamp(), restarted + 0.99)

    def test_a_clean_stop_does_not_count(self):
        daemon = self.start("--job-attempts", 1)
        job_id = submit_job(daemon, SLOW_CONVERGING)
        for attempt in (1, 2):
            await_progress(daemon, job_id, attempt)
            events = daemon.stream_events(f"/v1/jobs/{job_id}/events")
            self.assertEqual(next(events)[1]["iteration"], 1)
            daemon.stop()
            self.assertNotIn("done", [name for name, _ in events])
            self.assertEqual(self.store.execute_sql("SELECT state FROM mdpd_jobs"), "queued")
            daemon = self.start("--job-attempts", 1)

    def test_any_daemon_answers_for_any_job(self):
        runner = self.start()
        job_id = submit_job(runner, SLOW_CONVERGING)
        await_progress(runner, job_id)
        other = self.start()
        events = other.stream_events(f"/v1/jobs/{job_id}/events")
        self.assertEqual(next(events)[0], "progress")
        other.post(f"/v1/jobs/{job_id}/cancel")
        self.assertEqual(list(events)[-1][1]["partial"]["status"], "cancelled")
        self.assertEqual(await_end(other, job_id)["attempts"], 1)

    def test_a_daemon_that_returns_late_changes_nothing(self):
        late = self.start("--workers", 1, *SHORT_LEASE)
        job_id = submit_job(late, SLOW_CONVERGING | {"time_limit": 3, "allow_partial": True})
        await_progress(late, job_id)
        self.addCleanup(late.process.send_signal, signal.SIGCONT)
        self.pause_between_writes(late)
        other = self.start("--workers", 1)
        await_progress(other, job_id, attempt=2)
        other.post(f"/v1/jobs/{job_id}/cancel")
        job, result = await_end(other, job_id), await_result(other, job_id)
        late.process.send_signal(signal.SIGCONT)
        late.stop()
        self.assertEqual((await_end(other, job_id), await_result(other, job_id)), (job, result))

    def pause_between_writes(self, daemon):
        """A daemon frozen in mid-write would lock the others out of an SQLite file."""
        while True:
            daemon.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED | os.WNOWAIT)
            if self.store.is_writable():
                return
            daemon.process.send_signal(signal.SIGCONT)
            daemon.get("/v1/jobs")

    def test_cancelling_the_job_of_a_dead_daemon(self):
        dead = self.start(*SHORT_LEASE)
        job_id = submit_job(dead, SLOW_CONVERGING)
        await_progress(dead, job_id)
        other = self.start()
        dead.kill()
        other.post(f"/v1/jobs/{job_id}/cancel")
        self.assertEqual(await_end(other, job_id)["state"], "cancelled")


class DataDirectory(StoreTest):
    def test_a_restart_does_not_wait_for_the_lease(self):
        daemon = self.start("--job-lease", 3600)
        job_id = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, job_id)
        daemon.kill()
        await_progress(self.start("--job-lease", 3600), job_id, attempt=2)

    def test_it_is_private(self):
        self.addCleanup(os.umask, os.umask(0))
        submit_job(self.start(), FOREST)
        for path in (self.store.directory, *self.store.directory.iterdir()):
            self.assertEqual(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), 0, path)

    def test_the_default_is_the_state_directory(self):
        home = self.store.scratch.name
        for state, directory in [("", ".local/state/mdpd"), (f"{home}/state", "state/mdpd")]:
            submit_job(self.start(MDPD_DATA_DIR="", HOME=home, XDG_STATE_HOME=state), FOREST)
            self.assertTrue(Path(home, directory, "store.sqlite3").exists())

    def test_the_wal_is_truncated_and_space_reclaimed(self):
        daemon = self.start()
        file, log = (self.store.directory / f"store.sqlite3{end}" for end in ("", "-wal"))
        size = 100 << 20
        model_id = upload_model(daemon, json.dumps(make_forest(3)).ljust(size))
        wait_until(lambda: file.stat().st_size > size, "the log to be copied")
        wait_until(
            lambda: submit_job(daemon, FOREST) and log.stat().st_size < size / 2, "a new log"
        )
        daemon.delete(f"/v1/models/{model_id}")
        wait_until(
            lambda: submit_job(daemon, FOREST) and file.stat().st_size < size, "a smaller file"
        )

    def test_a_full_disk_damages_nothing(self):
        daemon = self.start()
        kept = submit_job(daemon, FOREST)
        result = await_result(daemon, kept)
        unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (500000, unlimited[1]))
        large = {"P": [[1 / 400] * 400] * 400, "R": [1] * 400}
        for path, body in [("/v1/models", large), ("/v1/jobs?discount=0.5", large)]:
            self.assert_problem(daemon.post(path, body), 507, "storage_full")
        job = await_end(daemon, submit_job(daemon, make_forest(100000, discount=0.9)))
        self.assertEqual((job["state"], job["code"]), ("failed", "storage_full"))
        self.assertEqual(await_result(daemon, kept), result)
        self.assertEqual(daemon.delete(f"/v1/jobs/{job['id']}").status, 204)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
        upload_model(daemon, large)
        self.assertEqual(self.store.execute_sql("PRAGMA integrity_check"), "ok")

    def test_direct_requests_need_no_directory(self):
        self.store.directory.write_text("a file is in the way")
        daemon = self.start()
        self.assertEqual(daemon.post("/v1/solve", FOREST).status, 200)
        self.assert_problem(daemon.post("/v1/jobs", FOREST), 503, "busy")
        wait_until(lambda: "--data-dir" in daemon.read_log_text())
        self.store.directory.unlink()
        wait_until(lambda: daemon.post("/v1/jobs", FOREST).status == 202)

    def test_an_unrelated_file_is_not_modified(self):
        self.store.directory.mkdir()
        path = self.store.directory / "store.sqlite3"
        path.write_text("precious " * 100)
        done = run_mdpd("serve", "--listen", "127.0.0.1:0", **self.store.variables)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("not a database", done.stderr)
        self.assertEqual(path.read_text(), "precious " * 100)
