"""Each limit rejects what passes it, names its flag, and releases its memory."""

import contextlib
import gzip
import http.client
import json
import time

from harness import SLOW_CONVERGING, FOREST, Daemon, DaemonTest, wait_until

MEBIBYTE = 1 << 20
HEAD = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n"


def pad_body(size):
    return json.dumps(FOREST).encode().ljust(size)


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


class Sizes(DaemonTest):
    flags = ("--max-body", "4M", "--max-request-memory", "10M", "--max-memory", "12M")

    def tearDown(self):
        wait_until(lambda: self.get_reserved_bytes() == 0, "memory to be released")

    def get_reserved_bytes(self):
        return self.daemon.get_metric("mdpd_memory_reserved_bytes")

    def assert_too_large(self, response, flag):
        self.assertIn(flag, self.assert_problem(response, 413, "too_large")["detail"])

    def test_the_body_limit_is_exact(self):
        self.assertEqual(self.daemon.post("/v1/solve", pad_body(4 * MEBIBYTE)).status, 200)
        for size in (4 * MEBIBYTE + 1, 40 * MEBIBYTE):
            self.assert_too_large(self.daemon.post("/v1/solve", pad_body(size)), "--max-body")

    def test_expect_continue_is_rejected_before_the_body(self):
        with self.daemon.open_socket() as connection:
            connection.sendall(HEAD % (5 * MEBIBYTE) + b"Expect: 100-continue\r\n\r\n")
            self.assertEqual(connection.recv(12), b"HTTP/1.1 413")

    def test_a_chunked_body_is_counted(self):
        with contextlib.closing(self.daemon.connect()) as connection:
            connection.request("POST", "/v1/solve", iter([b" " * MEBIBYTE] * 6))
            self.assertIn("--max-body", json.load(connection.getresponse())["detail"])

    def test_gzip_is_counted_inflated(self):
        bomb = gzip.compress(pad_body(30 * MEBIBYTE), 1)
        for path in ("/v1/solve", "/v1/batch"):
            response = self.daemon.post(path, bomb, {"Content-Encoding": "gzip"})
            self.assert_too_large(response, "--max-body")

    def test_nesting(self):
        self.assert_too_large(self.daemon.post("/v1/solve", '{"P":' + "[" * 10**6), "--max-depth")

    def test_templates_horizons_and_responses_count_as_memory(self):
        for request in (
            {"template": "forest", "parameters": {"states": 10**7}, "discount": 0.9},
            FOREST | {"horizon": 10**8},
            FOREST | {"horizon": 10**5},
        ):
            self.assert_too_large(self.daemon.post("/v1/solve", request), "--max-request-memory")

    def test_memory_held_by_others_gives_busy_except_for_small_requests(self):
        with contextlib.ExitStack() as uploads:
            for size in (4 * MEBIBYTE, 4 * MEBIBYTE, 3 * MEBIBYTE):
                uploads.enter_context(self.daemon.open_socket()).sendall(HEAD % size + b"\r\n{")
            wait_until(lambda: self.get_reserved_bytes() >= 11 * MEBIBYTE)
            template = {"template": "forest", "parameters": {"states": 20_000}, "discount": 0.9}
            for request in (pad_body(2 * MEBIBYTE), template):
                response = self.daemon.post("/v1/solve", request)
                self.assertIn("--max-memory", self.assert_problem(response, 503, "busy")["detail"])
                self.assertEqual(response.headers["Retry-After"], "1")
            self.assertEqual(self.daemon.post("/v1/solve", FOREST).status, 200)
        wait_until(lambda: self.get_reserved_bytes() == 0)
        self.assertEqual(self.daemon.post("/v1/solve", template).status, 200)

    def test_an_abandoned_upload_is_released(self):
        for _ in range(20):
            with self.daemon.open_socket() as connection:
                connection.sendall(HEAD % 100_000 + b"\r\n" + b" " * 1000)
        self.assertEqual(self.daemon.post("/v1/solve", FOREST).status, 200)


class Times(DaemonTest):
    flags = ("--max-seconds", "0.1", "--max-upload-seconds", "0.5", "--max-idle-seconds", "1")

    def test_the_server_caps_time_limit(self):
        for request in (SLOW_CONVERGING, SLOW_CONVERGING | {"time_limit": 1000}):
            problem = self.assert_problem(
                self.daemon.post("/v1/solve", request), 422, "not_converged"
            )
            self.assertEqual(problem["partial"]["status"], "time_limit")

    def test_a_slow_upload_times_out(self):
        for start in (HEAD % 10**6 + b"\r\n", b"POST /v1/solve HTTP/1.1\r\nSlow: "):
            with self.daemon.open_socket() as connection, self.assertRaises(ConnectionError):
                connection.sendall(start)
                for _ in range(600):
                    connection.sendall(b" ")
                    time.sleep(0.05)

    def test_an_idle_connection_is_closed(self):
        with self.daemon.open_socket() as connection:
            self.assertTrue(is_closed(connection))


class Connections(DaemonTest):
    flags = ("--max-connections", "3")

    def test_a_connection_over_the_limit_gets_an_error(self):
        with contextlib.ExitStack() as stack:
            open_connections = [
                stack.enter_context(contextlib.closing(self.daemon.connect())) for _ in "123"
            ]
            for connection in open_connections:
                connection.connect()
            wait_until(lambda: self.daemon.get_metric("mdpd_connections") == 4)
            problem = self.assert_problem(self.daemon.post("/v1/solve", FOREST), 503, "busy")
            self.assertIn("--max-connections", problem["detail"])
            self.assertEqual(self.daemon.get("/healthz").status, 200)
            open_connections[0].request("POST", "/v1/solve", json.dumps(FOREST))
            self.assertEqual(open_connections[0].getresponse().status, http.client.OK)
        wait_until(lambda: self.daemon.post("/v1/solve", FOREST).status == 200)

    def test_the_default_limits_admit_many_connections(self):
        with Daemon() as daemon, daemon.open_socket() as connection:
            connection.sendall(HEAD % (1 << 30) + b"Expect: 100-continue\r\n\r\n")
            self.assertEqual(connection.recv(12), b"HTTP/1.1 100")
