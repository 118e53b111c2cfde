"""The SQLite store on a small disk, and its backup."""

import contextlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import FOREST, ROOT, SLOW_CONVERGING
from launcher import wrap_mdpd
from stores import StoreTest, await_progress, await_result, make_forest, submit_job, upload_model

BLOCKED_SECONDS = 20  # less than the store's busy timeout, for which a blocked write would wait
HOLD_READ = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("BEGIN")
print(connection.execute("SELECT * FROM mdpd_format").fetchall(), flush=True)
sys.stdin.read()
"""


def make_large_model(states):
    return json.dumps(make_forest(states)).ljust(22_000_000)


class SmallDisk(StoreTest):
    def setUp(self):
        super().setUp()
        wrap_mdpd(self, f"mount -t tmpfs -o size=60m disk {self.store.scratch.name}", True)
        self.daemon = self.start()

    def post_without_blocking(self, path, body):
        with contextlib.closing(self.daemon.send_request("POST", path, body)) as connection:
            connection.sock.settimeout(BLOCKED_SECONDS)
            response = connection.getresponse()
            return response.status, json.load(response)

    def test_large_writes_do_not_block_each_other(self):
        def store_and_delete(states):
            status, model = self.post_without_blocking("/v1/models", make_large_model(states))
            if status == 201:
                self.assertEqual(self.daemon.delete(f"/v1/models/{model['id']}").status, 204)
            self.assertIn(self.post_without_blocking("/v1/jobs", FOREST)[0], (202, 507))
            return status

        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(set(pool.map(store_and_delete, range(3, 15))) - {507}, {201})

    def test_a_long_read_does_not_block_writes(self):
        command = [
            "nsenter",
            "-U",
            "-m",
            "--preserve-credentials",
            "-t",
            str(self.daemon.process.pid),
        ]
        command += [sys.executable, "-c", HOLD_READ, self.store.directory / "store.sqlite3"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            self.assertTrue(reader.stdout.readline())
            self.assertEqual(self.post_without_blocking("/v1/models", make_large_model(3))[0], 201)
            self.assertEqual(self.post_without_blocking("/v1/models", make_large_model(4))[0], 507)
            self.assertEqual(self.post_without_blocking("/v1/jobs", FOREST)[0], 202)


class Backup(StoreTest):
    def test_the_documented_backup_finishes_while_a_job_runs(self):
        (statement,) = re.findall(r'sqlite3 \S+ "(.+)"', (ROOT / "docs/jobs.md").read_text())
        daemon = self.start("--workers", 2)
        by_id = {"model_id": upload_model(daemon, make_large_model(3)), "discount": 0.9}
        finished = submit_job(daemon, by_id)
        result = await_result(daemon, finished)
        running = submit_job(daemon, SLOW_CONVERGING)
        await_progress(daemon, running)
        backup = self.store.directory.parent / "backup"
        backup.mkdir()
        self.store.execute_sql(re.sub("'.+'", f"'{backup}/store.sqlite3'", statement))
        restored = self.start("--workers", 2, MDPD_DATA_DIR=str(backup))
        self.assertEqual(await_result(restored, finished), result)
        self.assertEqual(restored.post("/v1/solve", by_id).json["value"], result["value"])
        await_progress(restored, running, attempt=2)
