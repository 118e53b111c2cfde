"""Jobs, as a client sees them while the daemon lives."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from harness import SLOW_CONVERGING, FOREST, wait_until
from stores import (
    StoreTest,
    list_all_pages,
    await_end,
    await_job,
    await_progress,
    make_forest,
    on_both_stores,
    await_result,
    submit_job,
    strip_timing,
    upload_model,
)


@on_both_stores
class Jobs(StoreTest):
    def test_job_lifecycle(self):
        daemon = self.start("--job-expiry", 3600)
        response = daemon.post("/v1/jobs", FOREST)
        self.assertEqual((response.status, response.json["state"]), (202, "queued"))
        self.assertRegex(response.headers["Location"], "^/v1/jobs/[0-9a-f]{32}$")
        self.assertIsNone(response.json["expires_at"])
        job = await_end(daemon, response.json["id"])
        self.assertEqual((job["state"], job["task"], job["attempts"]), ("succeeded", "solve", 1))
        keys = ("created_at", "started_at", "finished_at", "expires_at")
        times = [datetime.fromisoformat(job[key].replace("Z", "+00:00")) for key in keys]
        self.assertEqual(times, sorted(times))
        self.assertAlmostEqual(times[3] - times[2], timedelta(hours=1), delta=timedelta(seconds=1))

        path = response.headers["Location"]
        self.assertEqual(daemon.post(f"{path}/cancel").json, job)
        self.assertEqual(daemon.delete(path).status, 204)
        for tail in ("", "/result", "/events"):
            self.assert_problem(daemon.get(path + tail), 404, "not_found")
        self.assert_problem(daemon.post(f"{path}/cancel"), 404, "not_found")
        self.assert_problem(daemon.delete(path), 404, "not_found")
        self.assertEqual(self.store.execute_sql("SELECT COUNT(*) FROM mdpd_chunks"), "0")

    def test_the_result_is_the_direct_response(self):
        daemon = self.start()
        for task, request, query, state in [
            ("solve", make_forest(100000, discount=0.9), "", "succeeded"),  # several chunks
            ("solve", FOREST, "?discount=0.5&include=q", "succeeded"),
            ("solve", SLOW_CONVERGING | {"max_iterations": 5}, "", "failed"),
            (
                "solve",
                SLOW_CONVERGING | {"max_iterations": 5, "allow_partial": True},
                "",
                "succeeded",
            ),
            ("validate", FOREST, "", "succeeded"),
            ("verify", FOREST | {"value": [1, 2, 3]}, "?at=2,0", "succeeded"),
            ("learn", FOREST | {"steps": 1000}, "", "succeeded"),
            ("evaluate", FOREST | {"policy": [1, 1, 1]}, "", "succeeded"),
            (
                "simulate",
                FOREST | {"policies": [{"policy": "random"}], "start": 0},
                "",
                "succeeded",
            ),
        ]:
            with self.subTest(task=task, query=query, state=state):
                direct = daemon.post(f"/v1/{task}{query}", request)
                job = await_end(daemon, submit_job(daemon, request | {"task": task}, query))
                result = daemon.get(f"/v1/jobs/{job['id']}/result")
                self.assertEqual((job["state"], job["task"]), (state, task))
                self.assertEqual(job["code"], direct.json.get("code"))
                self.assertEqual(result.status, direct.status)
                self.assertEqual(result.headers["Content-Type"], direct.headers["Content-Type"])
                self.assertEqual(strip_timing(result.json), strip_timing(direct.json))

    def test_part_of_a_result(self):
        daemon = self.start()
        request = FOREST | {"states": ["young", "grown", "old"]}
        path = f"/v1/jobs/{await_end(daemon, submit_job(daemon, request))['id']}/result"
        direct = daemon.post("/v1/solve?at=old,young", request).json
        self.assertEqual(
            strip_timing(daemon.get(f"{path}?at=old,young").json), strip_timing(direct)
        )
        self.assert_problem(daemon.get(f"{path}?at=ancient"), 422, "unknown_name")
        self.assert_problem(daemon.get(f"{path}?state=old"), 422, "unknown_field")

    def test_part_of_a_long_result(self):
        daemon = self.start()
        at = "at=999,0,33,34&at=500,500,98,777"
        for options in ({"discount": 0.9, "include": ["q"]}, {"horizon": 3}):
            request = make_forest(1000, **options)
            job = await_end(daemon, submit_job(daemon, request))
            part = daemon.get(f"/v1/jobs/{job['id']}/result?{at}").json
            self.assertEqual(
                strip_timing(part), strip_timing(daemon.post(f"/v1/solve?{at}", request).json)
            )

    def test_a_bad_request_is_rejected_at_once(self):
        daemon = self.start()
        for body, status, code in [
            ("", 400, "malformed_body"),
            (FOREST | {"discont": 1}, 422, "unknown_field"),
            (FOREST | {"task": "dance"}, 422, "invalid_field"),
            (FOREST | {"at": [7]}, 422, "unknown_name"),
            ({"P": [[0.5]], "R": [1], "discount": 0.5}, 422, "row_sum"),
        ]:
            self.assert_problem(daemon.post("/v1/jobs", body), status, code)
        self.assertEqual(daemon.get("/v1/jobs").json, {"jobs": [], "next_cursor": None})

    def test_idempotency(self):
        daemon = self.start()
        key = {"Idempotency-Key": "order 'é' 17"}
        with ThreadPoolExecutor(8) as pool:
            ids = set(pool.map(lambda _: submit_job(daemon, FOREST, headers=key), range(8)))
        (job_id,) = ids
        await_end(daemon, job_id)
        self.assertEqual(submit_job(daemon, FOREST, headers=key), job_id)
        self.assert_problem(daemon.post("/v1/jobs", FOREST | {"at": [0]}, key), 409, "conflict")
        self.assert_problem(daemon.post("/v1/jobs?discount=0.5", FOREST, key), 409, "conflict")
        self.assertEqual(len(list_all_pages(daemon, "jobs")), 1)
        daemon.delete(f"/v1/jobs/{job_id}")
        self.assertNotEqual(submit_job(daemon, FOREST, headers=key), job_id)

    def test_pagination(self):
        daemon = self.start("--workers", 1)
        ids = [submit_job(daemon, SLOW_CONVERGING) for _ in range(7)]
        await_progress(daemon, ids[0])
        first = daemon.get("/v1/jobs?limit=3").json
        self.assertEqual([job["id"] for job in first["jobs"]], ids[:3:-1])
        daemon.delete(f"/v1/jobs/{ids.pop(4)}")  # the one that the cursor names
        ids.append(submit_job(daemon, SLOW_CONVERGING))
        rest = daemon.get(f"/v1/jobs?limit=4&cursor={first['next_cursor']}").json
        self.assertEqual([job["id"] for job in rest["jobs"]], ids[3::-1])
        self.assertIsNone(rest["next_cursor"])
        queued = list_all_pages(daemon, "jobs", "state=queued&limit=2")
        self.assertEqual([job["id"] for job in queued], ids[:0:-1])
        for query in ("limit=0", "limit=1001", "limit=2x", "cursor=1-'", "state=done"):
            self.assert_problem(daemon.get(f"/v1/jobs?{query}"), 422, "invalid_field")
        self.assert_problem(daemon.get("/v1/jobs?page=2"), 422, "unknown_field")

    def test_cancelling(self):
        daemon = self.start("--workers", 1)
        running, queued = submit_job(daemon, SLOW_CONVERGING), submit_job(daemon, FOREST)
        await_progress(daemon, running)
        for job_id in (running, queued):
            self.assert_problem(daemon.get(f"/v1/jobs/{job_id}/result"), 409, "conflict")
        self.assertEqual(daemon.post(f"/v1/jobs/{queued}/cancel").json["state"], "cancelled")
        self.assertEqual(daemon.post(f"/v1/jobs/{running}/cancel").status, 200)
        self.assertEqual(await_end(daemon, running)["state"], "cancelled")
        best = await_result(daemon, running)["partial"]
        self.assertEqual((best["status"], len(best["value"])), ("cancelled", 2))
        part = daemon.get(f"/v1/jobs/{running}/result?at=1")
        self.assertEqual((part.status, part.json["partial"]["value"]), (422, best["value"][1:]))
        self.assertEqual(await_result(daemon, queued)["code"], "conflict")
        self.assertEqual(await_end(daemon, queued)["attempts"], 0)

    def test_the_store_answers_while_every_worker_solves(self):
        daemon = self.start("--workers", 1)
        blocker = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, blocker)
        model_id = upload_model(daemon, make_forest(200000))
        waiting = submit_job(daemon, {"model_id": model_id, "discount": 0.5, "at": [0]})
        submit_job(daemon, make_forest(200000, discount=0.5, at=[0]))
        small = {"model_id": upload_model(daemon, make_forest(3)), "discount": 0.9}
        self.assertEqual(daemon.post("/v1/solve", small).status, 200)
        self.assertEqual(daemon.get(f"/v1/jobs/{waiting}").json["state"], "queued")
        wait_until(lambda: daemon.get_metric('mdpd_jobs{state="queued"}') == 2)
        daemon.delete(f"/v1/jobs/{blocker}")
        self.assertEqual(await_end(daemon, waiting)["state"], "succeeded")

    def test_events_replay_for_a_late_subscriber(self):
        daemon = self.start()
        job_id = submit_job(
            daemon, SLOW_CONVERGING | {"max_iterations": 300, "allow_partial": True}
        )
        result = await_result(daemon, job_id)
        *progress, done = daemon.stream_events(f"/v1/jobs/{job_id}/events")
        self.assertEqual(done, ("done", result))
        self.assertEqual(
            [(name, entry["iteration"]) for name, entry in progress],
            [("progress", number) for number in range(1, 301)],
        )
        self.assertEqual(await_end(daemon, job_id)["progress"], progress[-1][1])

    def test_events_are_live_and_thinned(self):
        daemon = self.start()
        job_id = submit_job(daemon, SLOW_CONVERGING)
        path = f"/v1/jobs/{job_id}/events"
        with contextlib.closing(daemon.stream_events(path)) as leaver:
            next(leaver)
        live = daemon.stream_events(path)
        seen = [next(live) for _ in range(1002)]
        daemon.post(f"/v1/jobs/{job_id}/cancel")
        seen += live
        self.assertEqual(seen, list(daemon.stream_events(path)))
        iterations = [entry["iteration"] for _, entry in seen[:-1]]
        self.assertEqual(iterations, sorted(set(iterations)))
        self.assertEqual(iterations[-1], seen[-1][1]["partial"]["iterations"])
        self.assertLess(len(iterations), iterations[-1])

    def test_deleting_a_job_ends_its_events(self):
        daemon = self.start()
        job_id = submit_job(daemon, SLOW_CONVERGING)
        events = daemon.stream_events(f"/v1/jobs/{job_id}/events")
        next(events)
        daemon.delete(f"/v1/jobs/{job_id}")
        name, problem = list(events)[-1]
        self.assertEqual((name, problem["code"]), ("done", "not_found"))

    def test_only_ended_jobs_expire(self):
        daemon = self.start("--workers", 2, "--job-expiry", 0.1)
        endless, brief = submit_job(daemon, SLOW_CONVERGING), submit_job(daemon, FOREST)
        wait_until(lambda: daemon.get(f"/v1/jobs/{brief}").status == 404)
        self.assertEqual([job["id"] for job in list_all_pages(daemon, "jobs")], [endless])
        chunks = self.store.execute_sql(f"SELECT COUNT(*) FROM mdpd_chunks WHERE owner = '{brief}'")
        self.assertEqual(chunks, "0")

    def test_limit_on_unfinished_jobs(self):
        daemon = self.start("--max-jobs", 2)
        ids = [submit_job(daemon, SLOW_CONVERGING) for _ in range(2)]
        response = daemon.post("/v1/jobs", FOREST)
        self.assertIn("--max-jobs", self.assert_problem(response, 503, "busy")["detail"])
        self.assertIn("Retry-After", response.headers)
        daemon.delete(f"/v1/jobs/{ids[0]}")
        submit_job(daemon, FOREST)

    def test_the_limit_holds_under_concurrent_clients(self):
        daemon = self.start("--workers", 1, "--max-jobs", 5)
        with ThreadPoolExecutor(8) as pool:
            statuses = list(
                pool.map(lambda _: daemon.post("/v1/jobs", SLOW_CONVERGING).status, range(40))
            )
        self.assertEqual(sorted(statuses), [202] * 5 + [503] * 35)

    def test_a_job_waits_for_memory_that_others_hold(self):
        daemon = self.start("--workers", 1, "--max-memory", "64M", "--job-attempts", 1)
        blocker = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, blocker)
        job_id = submit_job(daemon, make_forest(1000, horizon=1400))
        with contextlib.closing(daemon.connect()) as stalled:
            stalled.request("POST", "/v1/solve", b" " * (40 << 20), {"Content-Length": 41 << 20})
            daemon.delete(f"/v1/jobs/{blocker}")
            await_job(daemon, job_id, lambda job: job["attempts"] > 1)
        self.assertEqual(await_end(daemon, job_id)["state"], "succeeded")

    def test_limit_on_stored_bytes(self):
        daemon = self.start("--max-stored", "100K")
        padding = " " * 60000
        model_id = upload_model(daemon, json.dumps(make_forest(3)) + padding)
        for path, body in [("/v1/models", make_forest(4)), ("/v1/jobs", FOREST)]:
            response = daemon.post(path, json.dumps(body) + padding)
            self.assertIn("--max-stored", self.assert_problem(response, 413, "too_large")["detail"])
        self.assertEqual(upload_model(daemon, json.dumps(make_forest(3)) + padding), model_id)
        job = await_end(daemon, submit_job(daemon, make_forest(20000, discount=0.9)))
        self.assertEqual((job["state"], job["code"]), ("failed", "too_large"))
        daemon.delete(f"/v1/models/{model_id}")
        submit_job(daemon, json.dumps(FOREST) + padding)
