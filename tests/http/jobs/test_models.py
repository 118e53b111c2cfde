"""Stored models: upload once, solve many times."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

from harness import SLOW_CONVERGING, FOREST, wait_until
from stores import (
    StoreTest,
    list_all_pages,
    await_progress,
    make_forest,
    on_both_stores,
    await_result,
    submit_job,
    strip_timing,
    upload_model,
)

MODEL = {"P": FOREST["P"], "R": FOREST["R"]}
TABLE = "state,action,next,probability,reward\nup,go,down,1,2\nup,stay,up,1,3\ndown,go,up,1,5\n"
LOADS = "mdpd_model_loads_total"


def solve(daemon, model_id, **options):
    return daemon.post("/v1/solve", {"model_id": model_id, "discount": 0.9, **options})


@on_both_stores
class Models(StoreTest):
    def test_model_lifecycle(self):
        daemon = self.start()
        response = daemon.post("/v1/models", MODEL)
        self.assertEqual(response.status, 201)
        model, path = response.json, response.headers["Location"]
        self.assertEqual(path, f"/v1/models/{model['id']}")
        self.assertEqual(model["bytes"], len(json.dumps(MODEL)))
        self.assertEqual(daemon.get(path).json, model)
        for discount in (0.5, 0.9):
            direct = daemon.post("/v1/solve", MODEL | {"discount": discount}).json
            stored = solve(daemon, model["id"], discount=discount).json
            self.assertEqual(strip_timing(stored), strip_timing(direct))
        self.assertEqual(daemon.get_metric(LOADS), 0)

        self.assertEqual(daemon.delete(path).status, 204)
        for gone in (daemon.get(path), daemon.delete(path), solve(daemon, model["id"])):
            self.assert_problem(gone, 404, "not_found")
        self.assertEqual(self.store.execute_sql("SELECT COUNT(*) FROM mdpd_chunks"), "0")

    def test_the_id_depends_only_on_the_content(self):
        daemon = self.start()
        with ThreadPoolExecutor(8) as pool:
            layouts = [json.dumps(MODEL, indent=indent) for indent in range(8)]
            ids = set(pool.map(lambda text: upload_model(daemon, text), layouts))
        self.assertEqual(len(ids), 1)
        ids.add(upload_model(daemon, MODEL | {"objective": "min"}))
        ids.add(upload_model(daemon, MODEL | {"states": ["a", "b", "c"]}))
        self.assertEqual(len(ids), 3)
        self.assertEqual(
            {model["id"] for model in list_all_pages(daemon, "models", "limit=2")}, ids
        )

    def test_rejections(self):
        daemon = self.start()
        self.assertEqual(daemon.post("/v1/models", FOREST).status, 422)  # it has a discount
        self.assert_problem(daemon.post("/v1/models", {"P": [[0.5]], "R": [1]}), 422, "row_sum")
        self.assert_problem(daemon.post("/v1/models", "{"), 400, "malformed_body")
        self.assertEqual(list_all_pages(daemon, "models"), [])
        reference = {"model_id": upload_model(daemon, MODEL)}
        self.assert_problem(daemon.post("/v1/models", reference), 422, "invalid_field")
        for odd in ("", "0" * 64, "' OR 1=1 --", "é" * 500):
            self.assert_problem(solve(daemon, odd), 404, "not_found")
        self.assert_problem(daemon.get("/v1/models/%ff%27"), 404, "not_found")

    def test_each_form_survives_a_kill(self):
        daemon = self.start()
        large = {"P": [[1 / 400] * 400] * 400, "R": list(range(400))}  # several chunks
        ids = [
            upload_model(daemon, large),
            upload_model(daemon, make_forest(10)),
            upload_model(daemon, TABLE, "?objective=min", {"Content-Type": "text/csv"}),
            upload_model(
                daemon, gzip.compress(json.dumps(MODEL).encode()), "", {"Content-Encoding": "gzip"}
            ),
        ]
        before = [strip_timing(solve(daemon, each).json) for each in ids]
        self.assertEqual({response["status"] for response in before}, {"converged"})
        daemon.kill()
        daemon = self.start()
        for _ in range(2):
            self.assertEqual([strip_timing(solve(daemon, each).json) for each in ids], before)
        self.assertEqual(daemon.get_metric(LOADS), len(ids))

    def test_the_cache_is_bounded(self):
        daemon = self.start("--model-cache", "200K")
        sizes = [1000, 1001, 1002, 1003, 1004, 50000]
        ids = [upload_model(daemon, make_forest(size)) for size in sizes]
        for size, model_id in zip(sizes, ids):
            self.assertEqual(len(solve(daemon, model_id).json["value"]), size)
            self.assertTrue(0 < daemon.get_metric("mdpd_model_cache_bytes") <= 200 * 1024)
        self.assertGreater(daemon.get_metric(LOADS), 1)

    def test_a_job_pins_its_model(self):
        daemon = self.start("--workers", 1)
        blocker = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, blocker)
        model_id = upload_model(daemon, MODEL)
        request, key = {"model_id": model_id, "discount": 0.9}, {"Idempotency-Key": "k"}
        job_id = submit_job(daemon, request, headers=key)
        self.assertEqual(daemon.delete(f"/v1/models/{model_id}").status, 204)
        self.assert_problem(daemon.post("/v1/jobs", request), 404, "not_found")
        self.assertEqual(submit_job(daemon, request, headers=key), job_id)
        daemon.delete(f"/v1/jobs/{blocker}")
        self.assertEqual(await_result(daemon, job_id)["policy"], [0, 0, 0])
        wait_until(lambda: self.store.execute_sql("SELECT COUNT(*) FROM mdpd_models") == "0")

    def test_every_kind_of_request_takes_an_id(self):
        first, second = self.start(), self.start()
        by_id = {"model_id": upload_model(first, MODEL)}
        request, expected = by_id | {"discount": 0.9}, first.post("/v1/solve", FOREST).json["value"]
        lines = second.post("/v1/batch", f"{json.dumps(request)}\n" * 3).body.splitlines()
        self.assertEqual(
            [json.loads(line)["result"]["value"] for line in lines[:3]], [expected] * 3
        )
        self.assertEqual(list(second.stream_events("/v1/solve", request))[-1][1]["value"], expected)
        staged = await_result(second, submit_job(second, {"stages": [by_id, MODEL, by_id]}))
        self.assertEqual(
            staged["value"], solve(first, by_id["model_id"], horizon=3, discount=1).json["value"]
        )

    def test_a_deletion_reaches_other_daemons(self):
        first, second = self.start(), self.start()
        model_id = upload_model(first, MODEL)
        self.assertEqual(solve(second, model_id).status, 200)
        first.delete(f"/v1/models/{model_id}")
        self.assert_problem(solve(second, model_id), 404, "not_found")
