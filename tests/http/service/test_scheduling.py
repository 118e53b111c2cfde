"""The pool: fairness, the queue, disconnecting, events and the drain."""

import contextlib
import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor

from harness import SLOW_CONVERGING, FOREST, Daemon, DaemonTest, read_events, wait_until

SIZEABLE = {
    "template": "random",
    "parameters": {"states": 5000, "actions": 4, "successors": 12},
    "discount": 0.95,
}


def get_load(daemon):
    return daemon.get_metric("mdpd_workers_busy"), daemon.get_metric("mdpd_queue_length")


@contextlib.contextmanager
def occupy_workers(daemon, busy, waiting):
    """Slowly converging solves, which end when their clients disconnect."""
    with contextlib.ExitStack() as stack:
        open_connections = []
        for count in range(1, busy + waiting + 1):
            open_connections.append(daemon.send_request("POST", "/v1/solve", SLOW_CONVERGING))
            stack.callback(open_connections[-1].close)
            wait_until(lambda: get_load(daemon) == (min(count, busy), max(0, count - busy)))
        yield open_connections


class Saturated(DaemonTest):
    flags = ("--workers", "2", "--max-queue", "2")

    def tearDown(self):
        wait_until(lambda: get_load(self.daemon) == (0, 0), "hang-ups to cancel the work")
        wait_until(lambda: self.daemon.get_metric("mdpd_requests_in_flight") == 0)

    def test_small_requests_pass_a_full_queue_and_long_ones_do_not(self):
        with occupy_workers(self.daemon, 2, 2):
            self.assertEqual(self.daemon.post("/v1/solve", FOREST).status, 200)
            self.assertEqual(list(self.daemon.stream_events("/v1/solve", FOREST))[-1][0], "done")
            batch = self.daemon.post("/v1/batch", (json.dumps(FOREST) + "\n") * 3)
            self.assertIn(b'"count":3,"failed":0', batch.body)
            self.assertEqual(self.daemon.get("/readyz").status, 200)
            large = json.dumps(FOREST).ljust(1 << 20)
            events = {"Accept": "text/event-stream"}
            for body, headers in [(SLOW_CONVERGING, {}), (SLOW_CONVERGING, events), (large, {})]:
                response = self.daemon.post("/v1/solve", body, headers)
                self.assertIn("--max-queue", self.assert_problem(response, 503, "busy")["detail"])
                self.assertEqual(response.headers["Retry-After"], "1")

    def test_speculative_executions_that_yield_all_complete(self):
        middling = SLOW_CONVERGING | {
            "max_iterations": 5000,
            "allow_partial": True,
            "trace_limit": 0,
        }
        with occupy_workers(self.daemon, 2, 2), contextlib.ExitStack() as stack:
            open_connections = [
                self.daemon.send_request("POST", "/v1/solve", middling) for _ in range(40)
            ]
            for connection in open_connections:
                stack.callback(connection.close)
                response = json.load(connection.getresponse())
                # A slow build may need more than the CPU budget of a speculative execution.
                self.assertIn(response.get("iterations") or response["code"], (5000, "busy"))

    def test_a_small_stored_model_passes_too(self):
        model = {"P": FOREST["P"], "R": FOREST["R"]}
        with occupy_workers(self.daemon, 2, 2):
            stored = self.daemon.post("/v1/models", model).json["id"]
            request = {"model_id": stored, "discount": 0.9}
            self.assertEqual(self.daemon.post("/v1/solve", request).json["policy"], [0, 0, 0])
            self.assertEqual(self.daemon.post("/v1/jobs", FOREST).status, 202)

    def test_a_large_model_is_stored_while_the_queue_is_full(self):
        with occupy_workers(self.daemon, 2, 2):
            body = json.dumps({"P": FOREST["P"], "R": FOREST["R"]}).ljust(1 << 20)
            self.assertEqual(self.daemon.post("/v1/models", body).status, 201)

    def test_disconnecting_leaves_the_queue_at_once(self):
        with occupy_workers(self.daemon, 2, 2) as open_connections:
            open_connections[2].close()
            wait_until(lambda: get_load(self.daemon) == (2, 1))
            wait_until(
                lambda: any(line["status"] == 499 for line in self.daemon.read_log("request"))
            )

    def test_a_restarted_request_sends_each_event_once(self):
        request = SLOW_CONVERGING | {"max_iterations": 2_000_000, "allow_partial": True}
        with occupy_workers(self.daemon, 2, 0):
            connection = self.daemon.send_request(
                "POST", "/v1/solve", request, {"Accept": "text/event-stream"}
            )
            wait_until(lambda: get_load(self.daemon) == (2, 1))
        with contextlib.closing(connection):
            stream = connection.getresponse()
            self.assertEqual(stream.headers.get_all("Cache-Control"), ["no-store"])
            *progress, (last, response) = read_events(stream)
        iterations = [entry["iteration"] for _, entry in progress]
        self.assertEqual(iterations, sorted(set(iterations)))
        self.assertEqual((iterations[0], iterations[-1]), (1, 2_000_000))
        self.assertEqual((last, response["status"]), ("done", "iteration_limit"))
        self.assertGreater(response["timing"]["queue"], 0)

    def test_events_are_the_trace_and_then_the_response(self):
        *progress, (last, response) = self.daemon.stream_events("/v1/solve", FOREST)
        self.assertEqual(progress, [("progress", entry) for entry in response["trace"]])
        self.assertEqual((last, response["policy"]), ("done", [0, 0, 0]))
        [(last, problem)] = self.daemon.stream_events("/v1/solve", FOREST | {"discount": 2})
        self.assertEqual((last, problem["code"]), ("done", "invalid_field"))

    def test_events_arrive_live_and_disconnecting_cancels(self):
        with contextlib.closing(self.daemon.stream_events("/v1/solve", SLOW_CONVERGING)) as events:
            self.assertEqual(next(events)[0], "progress")
            self.assertEqual(get_load(self.daemon), (1, 0))

    def test_the_bits_do_not_depend_on_the_load(self):
        def solve_without_timing(daemon):
            response = daemon.post("/v1/solve", SIZEABLE).json
            return response["value"], response["policy"]

        with Daemon("--workers", 1) as serial:
            expected = solve_without_timing(serial)
        with Daemon("--workers", 4) as parallel, ThreadPoolExecutor(3) as clients:
            all_responses = [
                solve_without_timing(parallel),
                *clients.map(solve_without_timing, [parallel] * 6),
            ]
        self.assertTrue(all(found == expected for found in all_responses))


class Draining(DaemonTest):
    def terminate(self, daemon):
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: daemon.get("/readyz").status == 503)

    def test_running_requests_finish_and_new_ones_are_rejected(self):
        body = json.dumps(FOREST).encode()
        with Daemon() as daemon, contextlib.closing(daemon.connect()) as connection:
            connection.putrequest("POST", "/v1/solve")
            connection.putheader("Content-Length", len(body))
            connection.endheaders(body[:10])
            wait_until(lambda: daemon.get_metric("mdpd_requests_in_flight") == 1)
            self.terminate(daemon)
            self.assertEqual(daemon.get("/healthz").status, 200)
            self.assert_problem(daemon.post("/v1/solve", FOREST), 503, "busy")
            connection.send(body[10:])
            self.assertEqual(json.load(connection.getresponse())["policy"], [0, 0, 0])
            self.assertEqual(daemon.process.wait(60), 0)

    def test_requests_past_the_drain_timeout_get_a_retryable_error(self):
        with Daemon("--workers", 1, "--drain-seconds", 0.2) as daemon:
            with occupy_workers(daemon, 1, 1) as open_connections:
                batch = daemon.send_request("POST", "/v1/batch", SLOW_CONVERGING)
                with contextlib.closing(batch), batch.getresponse():
                    daemon.process.send_signal(signal.SIGTERM)
                    self.assertEqual(
                        [connection.getresponse().status for connection in open_connections],
                        [503, 503],
                    )
                    self.assertEqual(daemon.process.wait(60), 0)

    def test_a_second_signal_cuts_the_drain_short(self):
        with Daemon("--drain-seconds", "1h") as daemon, occupy_workers(daemon, 1, 0):
            self.terminate(daemon)
            daemon.process.send_signal(signal.SIGINT)
            self.assertEqual(daemon.process.wait(60), 0)

    def test_stopping_under_load(self):
        def send_until_stopped(_):
            statuses = set()
            with contextlib.suppress(OSError, http.client.HTTPException):
                while True:
                    statuses.add(self.daemon.post("/v1/solve", FOREST).status)
            return statuses

        with ThreadPoolExecutor(4) as clients:
            results = clients.map(send_until_stopped, range(4))
            wait_until(lambda: len(self.daemon.read_log("request")) > 50)
            self.daemon.process.send_signal(signal.SIGTERM)
            self.assertLessEqual(set().union(*results), {200, 503})
        self.assertEqual(self.daemon.process.wait(60), 0)
