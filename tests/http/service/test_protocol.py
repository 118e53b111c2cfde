"""HTTP itself: routes, framing, gzip, the log and the metrics."""

import contextlib
import gzip
import http.client
import json
import re
import subprocess
import tempfile

from harness import FOREST, MDPD, TIMEOUT_SECONDS, Daemon, DaemonTest, make_environment, wait_until

BODY = json.dumps(FOREST).encode()
LARGE_RESPONSE = {"template": "forest", "parameters": {"states": 150_000}, "discount": 0.9}


class Protocol(DaemonTest):
    def send_raw(self, request):
        with self.daemon.open_socket() as connection:
            connection.sendall(request)
            with http.client.HTTPResponse(connection) as response:
                response.begin()
                return response.status, response.read(), response.will_close

    def test_probes(self):
        for path in ("/healthz", "/readyz", "/openapi.json"):
            response = self.daemon.get(path)
            self.assertEqual((response.status, type(response.json)), (200, dict))
            head = self.daemon.request("HEAD", path)
            self.assertEqual((head.status, head.body), (200, b""))

    def test_unknown_paths_and_methods(self):
        for path in ("/v1/slove", "/v1/jobs/a/b/c", "/v1/jobs/" + "x" * 500, "/%ff%22"):
            self.assert_problem(self.daemon.post(path, b"x" * 3_000_000), 404, "not_found")
        response = self.daemon.get("/v1/solve")
        self.assert_problem(response, 405, "method_not_allowed")
        self.assertEqual(response.headers["Allow"], "POST")

    def test_one_connection_serves_successes_and_errors_in_turn(self):
        with contextlib.closing(self.daemon.connect()) as connection:
            for path, status in [("/v1/solve", 200), ("/nowhere", 404), ("/v1/solve", 200)]:
                connection.request("POST", path, BODY)
                response = connection.getresponse()
                response.read()
                self.assertEqual((response.status, response.will_close), (status, False))

    def test_pipelined_requests_are_answered_in_order(self):
        head = b"POST /v1/solve?discount=0.%d HTTP/1.1\r\nHost: localhost\r\n"
        rest = b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
        with self.daemon.open_socket() as connection, connection.makefile("rb") as responses:
            connection.sendall(head % 1 + rest + head % 2 + b"Connection: close\r\n" + rest)
            self.assertEqual(
                re.findall(rb'"discount":([\d.]+)', responses.read()), [b"0.1", b"0.2"]
            )

    def test_a_chunked_body(self):
        pieces = [BODY[:1], *[b" " * 50_000] * 20, BODY[1:]]
        with contextlib.closing(self.daemon.connect()) as connection:
            connection.request("POST", "/v1/solve", iter(pieces))
            self.assertEqual(json.load(connection.getresponse())["policy"], [0, 0, 0])

    def test_an_empty_body(self):
        self.assert_problem(self.daemon.post("/v1/solve"), 400, "malformed_body")

    def test_ambiguous_framing_is_rejected_and_the_connection_closed(self):
        for headers in (
            b"Content-Length: 2\r\nContent-Length: 20",
            b"Content-Length: 2\r\nTransfer-Encoding: chunked",
            b"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
            b"Host: localhost",
        ):
            with self.subTest(headers):
                request = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n" % headers
                status, body, closes = self.send_raw(request)
                self.assertEqual((status, closes), (400, True))
                self.assertEqual(json.loads(body)["code"], "malformed_body")

    def test_an_unknown_transfer_coding_is_rejected(self):
        request = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: gzip\r\n\r\n"
        status, _, closes = self.send_raw(
            request
        )  # libmicrohttpd 1.0 writes this error response itself
        self.assertEqual((status >= 400, closes), (True, True))

    def test_the_largest_length_is_rejected_at_once(self):
        head = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        self.assertEqual(self.send_raw(head % (2**64 - 1))[0], 413)

    def test_the_type_and_the_query_describe_the_body(self):
        table = "state,action,next,probability,reward\na b,x,a b,1,1\n"
        headers = {"Content-Type": "Text/CSV; charset=utf-8"}
        response = self.daemon.post(
            "/v1/solve?discount=0.5&at=a%20b&allow_partial&", table, headers
        )
        self.assertAlmostEqual(response.json["value"][0], 2)
        self.assert_problem(self.daemon.post("/v1/solve?at=0%00", BODY), 422, "invalid_field")

    def test_body_encodings(self):
        response = self.daemon.post("/v1/solve", gzip.compress(BODY), {"Content-Encoding": "GZIP"})
        self.assertEqual(response.status, 200)
        response = self.daemon.post("/v1/solve", BODY, {"Content-Encoding": "br"})
        self.assert_problem(response, 415, "unsupported_media_type")

    def test_large_responses_are_gzipped_on_request(self):
        plain = self.daemon.post("/v1/solve", LARGE_RESPONSE)
        self.assertIsNone(plain.headers["Content-Encoding"])
        packed = self.daemon.post(
            "/v1/solve", LARGE_RESPONSE, {"Accept-Encoding": "br, gzip;q=0.5"}
        )
        self.assertEqual(packed.headers["Content-Encoding"], "gzip")
        self.assertLess(len(packed.body), len(plain.body) / 2)
        self.assertEqual(json.loads(gzip.decompress(packed.body))["value"], plain.json["value"])
        request = LARGE_RESPONSE | {"parameters": {"states": 1000}}
        declined = self.daemon.post("/v1/solve", request, {"Accept-Encoding": "gzip;q=0, br"})
        self.assertIsNone(declined.headers["Content-Encoding"])

    def test_accept_encoding_weights_and_wildcards(self):
        request = LARGE_RESPONSE | {"parameters": {"states": 1000}}
        for header, encoding in [
            ("*", "gzip"),
            ("x-gzip", "gzip"),
            ("identity;q=0.2, GZIP ; Q=0.5", "gzip"),
            ("*, gzip;q=0", None),
            ("*;q=0, identity", None),
            ("gzip;q=0.5, identity", None),
            ("gzipped", None),
            ("", None),
        ]:
            response = self.daemon.post("/v1/solve", request, {"Accept-Encoding": header})
            self.assertEqual(response.headers["Content-Encoding"], encoding, header)

    def test_accept_weights_choose_between_json_and_events(self):
        events, plain = "text/event-stream", "application/json"
        for header, expected in [
            (f"{plain}, {events};q=0.1", plain),
            (f"{events};q=0.5, */*", plain),
            (f"{events};q=0", plain),
            (f'{plain};note="a, {events};q=1";q=0.5', plain),
            ("*/*", plain),
            (f"{plain}, {events}", events),
            (f"{plain};q=0.4, */*, {events};charset=utf-8;q=0.5", events),
        ]:
            response = self.daemon.post("/v1/solve", BODY, {"Accept": header})
            self.assertEqual(response.headers["Content-Type"], expected, header)

    def test_a_list_header_may_span_several_lines(self):
        head = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n" % len(BODY)
        accept = b"Accept: text/plain\r\nAccept: text/event-stream\r\n\r\n"
        self.assertIn(b"event: done", self.send_raw(head + accept + BODY)[1])

    def test_an_absolute_target_overrides_the_host_header(self):
        for target, host, status in [
            (f"{self.daemon.url}/v1/templates", "other.example", 200),
            ("HTTPS://me:secret@localhost/healthz?a=b", "localhost", 200),
            ("http://localhost", "localhost", 200),
            ("http://other.example/healthz", "localhost", 403),
        ]:
            response = self.daemon.get(target, {"Host": host})
            self.assertEqual(response.status, status, target)
            self.assertRegex(self.await_log_lines(response)["path"], "^/[a-z1/]*$")

    def await_log_lines(self, response):
        def lines():
            expected = response.headers["X-Request-Id"]
            return [
                line for line in self.daemon.read_log("request") if line["request_id"] == expected
            ]

        [line] = wait_until(lines)
        return line

    def test_each_request_has_one_log_line_under_its_id(self):
        response = self.daemon.post("/v1/solve?discount=0.5", BODY)
        line = self.await_log_lines(response)
        expected = {"method": "POST", "path": "/v1/solve", "status": 200, "client": "127.0.0.1"}
        self.assertEqual(
            line, line | expected | {"bytes_in": len(BODY), "bytes_out": len(response.body)}
        )
        self.assertRegex(line["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")

    def test_a_clients_text_stays_text_in_the_log(self):
        response = self.daemon.get("/a%0a%22%ff", {"X-Request-Id": '"}'})
        self.assertEqual(self.await_log_lines(response)["path"], '/a\n"\ufffd')
        self.assertRegex(response.headers["X-Request-Id"], "^[0-9a-f]{16}$")
        response = self.daemon.get("/healthz", {"X-Request-Id": "from-proxy.7"})
        self.assertEqual(self.await_log_lines(response)["request_id"], "from-proxy.7")

    def test_a_log_that_nothing_reads_blocks_neither_requests_nor_the_exit(self):
        with tempfile.TemporaryDirectory() as directory, subprocess.Popen(
            [MDPD, "serve", "--listen", "127.0.0.1:0", "--data-dir", directory],
            env=make_environment(),
            stderr=subprocess.PIPE,
        ) as process, contextlib.ExitStack() as stack:
            stack.callback(process.kill)
            port = next(line["port"] for line in map(json.loads, process.stderr) if "port" in line)
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
            stack.callback(connection.close)
            for _ in range(300):  # twice what a pipe holds
                connection.request("GET", "/" + "x" * 200)
                self.assertIn(b"not_found", connection.getresponse().read())
            process.terminate()
            self.assertEqual(process.wait(TIMEOUT_SECONDS), 0)

    def test_metrics(self):
        with Daemon("--workers", 3, "--log-level", "warning") as daemon:
            for body in (BODY, BODY, b"{"):
                daemon.post("/v1/solve", body)
            labels = 'method="POST",route="/v1/solve"'
            wait_until(
                lambda: daemon.get_metric(f"mdpd_request_duration_seconds_count{{{labels}}}") == 3
            )
            self.assertEqual(daemon.get_metric(f'mdpd_requests_total{{{labels},status="200"}}'), 2)
            self.assertEqual(daemon.get_metric(f'mdpd_requests_total{{{labels},status="400"}}'), 1)
            self.assertEqual(daemon.get_metric("mdpd_workers"), 3)
            wait_until(lambda: daemon.get_metric("mdpd_memory_reserved_bytes") == 0)
            for line in daemon.get("/metrics").body.decode().splitlines():
                self.assertRegex(
                    line, r'^(# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? [\d.]+)$'
                )
            self.assertEqual(daemon.read_log("request"), [])
