"""Reconnecting to a job's events, and repeating its submission."""

import gzip
import hashlib
import json

from harness import FOREST, SLOW_CONVERGING
from stores import StoreTest, await_end, on_both_stores, submit_job

GZIP_WITH_KEY = {"Content-Encoding": "gzip", "Idempotency-Key": "order 17"}


def parse_events(response):
    """Return each event as a dictionary of its fields."""
    blocks = response.body.decode().split("\n\n")[:-1]
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


def compress_request(request, timestamp):
    return gzip.compress(json.dumps(request).encode(), mtime=timestamp)


@on_both_stores
class Resumption(StoreTest):
    def setUp(self):
        super().setUp()
        self.daemon = self.start()

    def test_events_resume_after_the_last_event_id(self):
        job_id = submit_job(self.daemon, SLOW_CONVERGING | {"max_iterations": 20})
        path = f"/v1/jobs/{job_id}/events"
        events = parse_events(self.daemon.get(path))
        self.assertEqual(len({event["id"] for event in events}), 21)

        def resume_after(event_id):
            return self.daemon.get(path, {"Last-Event-ID": event_id})

        for index in (0, 7, 19):
            self.assertEqual(parse_events(resume_after(events[index]["id"])), events[index + 1 :])
        response = resume_after(events[-1]["id"])
        self.assertEqual((response.status, response.body), (204, b""))
        attempt = events[0]["id"].split("-")[0]
        for unknown in ("", "x", "7", "1-100", f"{attempt}--1", f"{attempt}-5x"):
            self.assertEqual(parse_events(resume_after(unknown)), events, unknown)
        self.assertEqual(parse_events(resume_after(f"{attempt}-5")), events[1:])
        self.assertEqual(parse_events(resume_after(f"{attempt}-{'9' * 30}")), events[-1:])

    def test_an_idempotency_key_ignores_the_compression(self):
        job_id = submit_job(self.daemon, compress_request(FOREST, 1), headers=GZIP_WITH_KEY)
        repeats = [
            (compress_request(FOREST, 2), GZIP_WITH_KEY),
            (FOREST, GZIP_WITH_KEY | {"Content-Encoding": "identity"}),
        ]
        for body, headers in repeats:
            self.assertEqual(submit_job(self.daemon, body, headers=headers), job_id)
        other = compress_request(FOREST | {"discount": 0.5}, 1)
        self.assert_problem(self.daemon.post("/v1/jobs", other, GZIP_WITH_KEY), 409, "conflict")
        response = self.daemon.post("/v1/jobs", other[:-9], GZIP_WITH_KEY)
        self.assert_problem(response, 400, "malformed_body")

    def test_a_format_1_fingerprint_of_a_compressed_body_still_matches(self):
        body = compress_request(FOREST, 1)
        job_id = submit_job(self.daemon, body, headers=GZIP_WITH_KEY)
        await_end(self.daemon, job_id)
        hashed = bytes(8) + len(body).to_bytes(8, "little") + body
        fingerprint = hashlib.blake2b(hashed, digest_size=32).hexdigest()
        self.store.execute_sql(f"UPDATE mdpd_jobs SET fingerprint = '{fingerprint}'")
        self.assertEqual(submit_job(self.daemon, body, headers=GZIP_WITH_KEY), job_id)
