"""POST /v1/batch."""

import contextlib
import gzip
import json

from harness import SLOW_CONVERGING, FOREST, DaemonTest, wait_until
from stores import strip_timing


def encode_lines(requests):
    return "".join(json.dumps(request) + "\n" for request in requests)


def make_forest(states, **fields):
    return {"template": "forest", "parameters": {"states": states}, "discount": 0.9} | fields


class Batch(DaemonTest):
    flags = ("--workers", "2", "--max-request-memory", "64M", "--max-seconds", "50")

    def tearDown(self):
        wait_until(
            lambda: self.daemon.get_metric("mdpd_memory_reserved_bytes") == 0, "the batch's end"
        )

    def run_batch(self, body, query="", headers=None):
        response = self.daemon.post("/v1/batch" + query, body, headers)
        self.assertEqual(
            (response.status, response.headers["Content-Type"]), (200, "application/x-ndjson")
        )
        packed = response.headers["Content-Encoding"] == "gzip"
        text = gzip.decompress(response.body) if packed else response.body
        *responses, last = map(json.loads, text.splitlines())
        failed = sum(not response["ok"] for response in responses)
        self.assertEqual(last, {"done": True, "count": len(responses), "failed": failed})
        self.assertEqual([response["index"] for response in responses], list(range(len(responses))))
        return responses

    def test_responses_keep_the_order_of_lines_of_unequal_cost(self):
        sizes = [5000 if i % 700 == 0 else 2 + i % 9 for i in range(2500)]
        body = encode_lines(
            make_forest(size, id=f"p{i}", trace_limit=0) for i, size in enumerate(sizes)
        )
        responses = self.run_batch(body)
        self.assertEqual(
            [response["id"] for response in responses], [f"p{i}" for i in range(len(sizes))]
        )
        self.assertEqual([len(response["result"]["value"]) for response in responses], sizes)

    def test_a_malformed_line_is_located_in_the_whole_body(self):
        responses = self.run_batch("\n{x\n" + encode_lines([FOREST]) + " \r\n\n  {x\n")
        locations = [
            (responses[i]["problem"]["line"], responses[i]["problem"]["column"]) for i in (0, 2)
        ]
        self.assertEqual(locations, [(2, 2), (6, 4)])

    def test_an_invalid_line_fails_alone(self):
        body = '{"P": [\n[1]\n\0\n' + encode_lines(
            [
                FOREST | {"id": {"any": ["json"]}, "task": "validate"},
                FOREST | {"id": 1, "discount": 2},
                FOREST | {"task": "batch"},
                make_forest(10**7, id="huge"),
                SLOW_CONVERGING | {"time_limit": 0.01},
                FOREST,
            ]
        )
        responses = self.run_batch(body)
        codes = [response["ok"] or response["problem"]["code"] for response in responses]
        self.assertEqual(codes[0::2], ["malformed_body"] * 2 + ["invalid_field", "too_large", True])
        self.assertEqual(codes[3::2], [True, "invalid_field", "not_converged"])
        self.assertEqual([responses[i]["id"] for i in (3, 4, 6)], [{"any": ["json"]}, 1, "huge"])
        self.assertEqual(
            responses[-1]["result"]["value"], self.daemon.post("/v1/solve", FOREST).json["value"]
        )

    def test_requests_that_span_lines_get_an_explanation(self):
        one = json.dumps(FOREST)
        for body in (one + one, f"{one},\n{one}", f"[{one}]\n{one}", json.dumps(FOREST, indent=1)):
            self.assertIn("on each line", self.run_batch(body)[0]["problem"]["detail"])

    def test_a_json_array_is_equivalent_to_json_lines(self):
        requests = [make_forest(3 + i, id=f'"],[\x1e{i}') for i in range(300)] + [{"P": [[1]]}]
        expected = strip_timing(self.run_batch(encode_lines(requests)))
        for body in (json.dumps(requests), f"\ufeff\n{json.dumps(requests, indent=1)}\r\n"):
            self.assertEqual(strip_timing(self.run_batch(body)), expected)
        compressed = gzip.compress(json.dumps(requests).encode())
        responses = self.run_batch(compressed, headers={"Content-Encoding": "gzip"})
        self.assertEqual(strip_timing(responses), expected)
        for empty in ("[]", " [\n] "):
            self.assertEqual(self.run_batch(empty), [])

    def test_an_invalid_element_fails_alone(self):
        request = json.dumps(FOREST, indent=1)
        responses = self.run_batch(f"[{request},\n7, {request}]")
        self.assertEqual([response["ok"] for response in responses], [True, False, True])
        self.assertEqual(responses[1]["problem"]["line"], request.count("\n") + 2)

    def test_a_malformed_array_is_rejected_as_a_whole(self):
        for body in ("[{},\n{}", "[{},\n]", "[{}\n{}]"):
            problem = self.assert_problem(
                self.daemon.post("/v1/batch", body), 400, "malformed_body"
            )
            self.assertEqual(problem["line"], 2)

    def test_a_long_numeric_id_comes_back_whole(self):
        ids = [2**64 - 1, 10**30 + 1, 0.1]
        responses = self.run_batch(encode_lines(FOREST | {"id": number} for number in ids))
        self.assertEqual([response["id"] for response in responses], ids)

    def test_lines_as_editors_save_them(self):
        line = json.dumps(FOREST)
        responses = self.run_batch(f"\ufeff\r\n{line}\r\n \r\n\r\n  {line}\n\n{line}")
        self.assertEqual([response["ok"] for response in responses], [True] * 3)
        for nothing in ("", "\n \n"):
            self.assertEqual(self.run_batch(nothing), [])

    def test_the_query_applies_to_every_line(self):
        responses = self.run_batch(encode_lines([FOREST] * 2), "?discount=0.5")
        self.assertEqual([response["result"]["discount"] for response in responses], [0.5, 0.5])

    def test_gzip_both_ways(self):
        body = gzip.compress(
            encode_lines([make_forest(3)] * 200 + [make_forest(20_000), make_forest(4)]).encode()
        )
        headers = {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"}
        responses = self.run_batch(body, headers=headers)
        self.assertEqual(
            [len(response["result"]["value"]) for response in responses[-3:]], [3, 20_000, 4]
        )
        self.assert_problem(
            self.daemon.post("/v1/batch", body[:-9], headers), 400, "malformed_body"
        )

    def test_a_table_is_not_a_batch(self):
        response = self.daemon.post("/v1/batch", "a,b", {"Content-Type": "text/csv"})
        self.assert_problem(response, 415, "unsupported_media_type")

    def test_lines_use_every_worker_and_disconnecting_cancels_them(self):
        connection = self.daemon.send_request(
            "POST", "/v1/batch", encode_lines([FOREST] + [SLOW_CONVERGING] * 100)
        )
        with contextlib.closing(connection), connection.getresponse() as response:
            self.assertTrue(json.loads(response.readline())["ok"])
            wait_until(lambda: self.daemon.get_metric("mdpd_workers_busy") == 2)
            self.assertEqual(self.daemon.post("/v1/solve", FOREST).status, 200)

    def test_a_long_request_is_scheduled_during_a_batch(self):
        connection = self.daemon.send_request(
            "POST", "/v1/batch", encode_lines([SLOW_CONVERGING | {"time_limit": 0.02}] * 20_000)
        )
        with contextlib.closing(connection), connection.getresponse() as response:
            response.readline()
            self.assertEqual(self.daemon.post("/v1/solve", make_forest(50_000)).status, 200)

    def test_a_reader_that_pauses_holds_no_worker_and_loses_nothing(self):
        connection = self.daemon.send_request(
            "POST", "/v1/batch", encode_lines([make_forest(2000, trace_limit=0)] * 400)
        )
        with contextlib.closing(connection), connection.getresponse() as response:
            response.readline()
            wait_until(lambda: self.daemon.get_metric("mdpd_workers_busy") == 0)
            self.assertLess(self.daemon.get_metric("mdpd_memory_reserved_bytes"), 8 << 20)
            self.assertEqual(json.loads(response.read().splitlines()[-1])["count"], 400)
