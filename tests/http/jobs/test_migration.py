"""Opening a store of format 1, and rejecting a newer format.

samples/format-1-results.jsonl holds job results as mdpd 1.0.0 stored them.
"""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

from harness import FOREST, FOREST_VALUE, run_mdpd
from stores import (
    SAMPLES,
    SqliteStore,
    StoreTest,
    await_result,
    list_all_pages,
    make_forest,
    on_both_stores,
    submit_job,
    upload_model,
)

BY_STATE = """policy value gain improved_policy improvement backup greedy_policy q optimal_actions
occupancy states""".split()


def select_rows(result: dict, rows: list[int]) -> dict:
    """The reference implementation of `at`."""

    def select_member(key: str, value: Any) -> Any:
        if key in BY_STATE:
            return [value[row] for row in rows]
        if key in ("policy_by_period", "value_by_period"):
            return [select_member("value", period) for period in value]
        if key == "trace":
            return [select_rows(entry, rows) for entry in value]
        return select_rows(value, rows) if key == "partial" else value

    return {key: select_member(key, value) for key, value in result.items()}


@on_both_stores
class Migration(StoreTest):
    def insert_format_1_job(self, status: int, result: str) -> str:
        job_id = secrets.token_hex(16)
        blob = "X'{}'" if self.kind is SqliteStore else "decode('{}', 'hex')"
        data = result.encode()
        self.store.execute_sql(
            "INSERT INTO mdpd_jobs (id, task, state, created_at, format, gzip, options, bytes,"
            f" status) VALUES ('{job_id}', 'solve', '{'succeeded' if status == 200 else 'failed'}',"
            f" 1, 'json', 0, {blob.format('')}, {len(data)}, {status})"
        )
        self.store.execute_sql(
            f"INSERT INTO mdpd_chunks VALUES ('{job_id}', 'result', 0, {blob.format(data.hex())})"
        )
        return job_id

    def assert_sample_opens(self, daemon) -> None:
        table, dense = [model["id"] for model in list_all_pages(daemon, "models")]
        values = [
            daemon.post("/v1/solve", {"model_id": model_id, "discount": discount}).json["value"]
            for model_id, discount in [(table, 0.5), (dense, 0.9)]
        ]
        queued, cancelled, succeeded = [job["id"] for job in list_all_pages(daemon, "jobs")]
        values += [await_result(daemon, job_id)["value"] for job_id in (queued, succeeded)]
        for value, expected in zip(values, [[6, 8], *[FOREST_VALUE] * 3]):
            self.assertEqual([round(entry, 6) for entry in value], expected)
        self.assertEqual(await_result(daemon, cancelled)["partial"]["status"], "cancelled")
        self.assertEqual(next(daemon.stream_events(f"/v1/jobs/{succeeded}/events"))[0], "progress")
        self.assertEqual(daemon.get(f"/v1/jobs/{succeeded}").json["attempts"], 1)
        repeated = submit_job(daemon, FOREST, headers={"Idempotency-Key": "sample"})
        self.assertEqual(repeated, succeeded)
        self.assertEqual(self.store.execute_sql("SELECT version FROM mdpd_format"), "2")

    def test_two_daemons_migrate_at_once(self):
        self.store.restore_sample()
        with ThreadPoolExecutor(2) as pool:
            for daemon in list(pool.map(lambda _: self.start(), range(2))):
                self.assert_sample_opens(daemon)

    def test_a_migration_that_aborts_changes_nothing(self):
        self.store.restore_sample()
        self.store.execute_sql("ALTER TABLE mdpd_jobs ADD COLUMN attempt_count BIGINT")
        process = run_mdpd("serve", "--listen", "127.0.0.1:0", **self.store.variables)
        self.assertIn("attempt_count", process.stderr)
        self.assertEqual(self.store.execute_sql("SELECT version FROM mdpd_format"), "1")
        self.store.execute_sql("ALTER TABLE mdpd_jobs DROP COLUMN attempt_count")
        self.assert_sample_opens(self.start())

    def test_rows_keep_their_reader_version(self):
        self.store.restore_sample()
        daemon = self.start()
        upload_model(daemon, make_forest(7))
        submit_job(daemon, FOREST)
        for table, old_count in [("mdpd_models", "2"), ("mdpd_jobs", "3")]:
            query = f"SELECT COUNT(*) FROM {table} WHERE reader_version = "
            counts = [self.store.execute_sql(query + version) for version in "12"]
            self.assertEqual(counts, [old_count, "1"])

    def test_results_open_unchanged_and_take_at(self):
        self.store.restore_sample()
        lines = (SAMPLES / "format-1-results.jsonl").read_text().splitlines()
        samples = [json.loads(line) for line in lines]
        ids = [self.insert_format_1_job(sample["status"], sample["result"]) for sample in samples]
        daemon = self.start()
        for job_id, sample in zip(ids, samples):
            with self.subTest(sample["name"]):
                path = f"/v1/jobs/{job_id}/result"
                full = daemon.get(path)
                self.assertEqual(full.status, sample["status"])
                self.assertEqual(full.body.decode().strip(), sample["result"])
                expected, at = full.json, ["any"]
                result = expected.get("partial", expected)
                if "model" in result:
                    first, count = result["model"]["index_base"], result["model"]["states"]
                    names = result.setdefault("states", list(range(first, first + count)))
                    rows = [len(names) - 1, 0, 0]
                    expected, at = select_rows(expected, rows), [names[row] for row in rows]
                    self.assert_problem(daemon.get(f"{path}?at=absent"), 422, "unknown_name")
                selected = daemon.get(f"{path}?at={quote(json.dumps(at))}")
                self.assertEqual((selected.status, selected.json), (sample["status"], expected))

    def test_a_newer_format_is_rejected(self):
        self.start().stop()
        self.store.execute_sql("UPDATE mdpd_format SET version = 3")
        process = run_mdpd("serve", "--listen", "127.0.0.1:0", **self.store.variables)
        self.assertNotEqual(process.returncode, 0)
        self.assertIn("format 3, from a newer mdpd", process.stderr)
        self.assertEqual(self.store.execute_sql("SELECT version FROM mdpd_format"), "3")
