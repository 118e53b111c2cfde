"""Start the real daemon on a free loopback port and talk to it.

    class Example(DaemonTest):  # one daemon for the class, as self.daemon
        flags = ("--workers", "1")

    with Daemon("--max-body", "1K", MDPD_API_KEY="secret") as daemon:  # or one of your own
        response = daemon.post("/v1/solve", FOREST)

Leaving the block fails the test if the daemon exits uncleanly or a sanitizer reports.
"""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
MDPD = str(Path(os.environ.get("MDPD", ROOT / "build" / "mdpd")).resolve())
TIMEOUT_SECONDS = 60  # seconds; generous, because sanitizer builds on a busy machine are slow
SANITIZER_REPORT = re.compile(r"^.*(Sanitizer|runtime error:)", re.MULTILINE)

FOREST = {
    "P": [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]],
    "R": [[0, 0], [0, 1], [4, 2]],
    "discount": 0.9,
}
FOREST_VALUE = [26.244, 29.484, 33.484]

# Two states that swap for ever: value iteration gains one part in 1e10 a sweep.
SLOW_CONVERGING = {
    "P": [[0, 1], [1, 0]],
    "R": [1, 0],
    "discount": 1 - 1e-10,
    "method": "value_iteration",
    "tolerance": 1e5,
}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def make_environment(**variables: str) -> dict[str, str]:
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("MDPD_")}
    # Without TZ, libzip's mktime reloads the zone under a lock that ThreadSanitizer cannot see.
    return {"TZ": "UTC"} | inherited | variables


def encode_body(body: Any) -> bytes | None:
    if body is None or isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def wait_until(condition: Callable[[], Any], what: str = "the condition") -> Any:
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result


def run_mdpd(*arguments: Any, stdin: Any = b"", **variables: str) -> subprocess.CompletedProcess:
    """Run a command line to its end. Its output is text."""
    done = subprocess.run(
        [MDPD, *map(str, arguments)],
        input=encode_body(stdin),
        capture_output=True,
        env=make_environment(**variables),
        timeout=TIMEOUT_SECONDS,
    )
    output, errors = done.stdout.decode(), done.stderr.decode(errors="replace")
    if done.returncode < 0 or SANITIZER_REPORT.search(errors):
        raise AssertionError(f"mdpd ended with {done.returncode}:\n{errors}")
    return subprocess.CompletedProcess(done.args, done.returncode, output, errors)


def read_events(response: http.client.HTTPResponse) -> Iterator[tuple[str, Any]]:
    """Yield the name and the decoded data of each server-sent event."""
    name, data = "message", []
    for line in response:
        field, _, text = line.decode().rstrip("\n").partition(":")
        if field == "event":
            name = text.strip()
        elif field == "data":
            data.append(text)
        elif line == b"\n" and data:
            yield name, json.loads("\n".join(data))
            name, data = "message", []


class Daemon:
    """`mdpd serve FLAGS`, with VARIABLES added to its environment.

    The data directory is a scratch one unless MDPD_DATA_DIR or --data-dir names another.
    Requests carry `key`, which starts as MDPD_API_KEY, and use `tls` if it is set.
    """

    def __init__(self, *flags: Any, **variables: str) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="mdpd-test-")
        self.data_dir = Path(variables.get("MDPD_DATA_DIR", f"{self.scratch.name}/data"))
        self.log_path = Path(self.scratch.name) / "log"
        self.key = variables.get("MDPD_API_KEY")
        self.tls: ssl.SSLContext | None = None
        self.killed = False
        defaults = {"MDPD_LISTEN": "127.0.0.1:0", "MDPD_DATA_DIR": str(self.data_dir)}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [MDPD, "serve", *map(str, flags)],
                env=make_environment(**defaults | variables),
                stdout=log,
                stderr=log,
            )
        try:
            self.port: int = wait_until(self._read_port, "the daemon to listen")
        except AssertionError:
            self.kill()
            self.scratch.cleanup()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    def _read_port(self) -> int | None:
        if self.process.poll() is not None:
            raise AssertionError(f"mdpd exited at start:\n{self.read_log_text()}")
        return next((line["port"] for line in self.read_log("listening")), None)

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def kill(self) -> None:
        """kill -9. A later stop() accepts the exit status."""
        self.killed = True
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        """Send SIGTERM, and fail unless it exits with 0 and no sanitizer reported."""
        self.process.send_signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(TIMEOUT_SECONDS)
        self.process.kill()
        status, text = self.process.wait(), self.read_log_text()
        self.scratch.cleanup()
        report = SANITIZER_REPORT.search(text)
        if report or (status != 0 and not self.killed):
            start = report.start() if report else max(0, len(text) - 4000)
            raise AssertionError(f"mdpd ended with {status}:\n{text[start:][:8000]}")

    def read_log_text(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def read_log(self, event: str) -> list[dict]:
        """The log's lines of one kind so far. They lag by a few milliseconds."""
        whole_lines = self.read_log_text().split("\n")[:-1]
        lines = (json.loads(line) for line in whole_lines if line.startswith("{"))
        return [line for line in lines if line["event"] == event]

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=TIMEOUT_SECONDS, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)

    def open_socket(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=TIMEOUT_SECONDS)

    def send_request(
        self, method: str, path: str, body: Any = None, headers: dict | None = None
    ) -> http.client.HTTPConnection:
        """Send a request without waiting. A body that is not bytes or text goes as JSON."""
        connection = self.connect()
        authorization = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            connection.request(method, path, encode_body(body), authorization | (headers or {}))
        except OSError:
            connection.close()
            raise
        return connection

    def request(
        self, method: str, path: str, body: Any = None, headers: dict | None = None
    ) -> Response:
        with contextlib.closing(self.send_request(method, path, body, headers)) as connection:
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def get(self, path: str, headers: dict | None = None) -> Response:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: Any = b"", headers: dict | None = None) -> Response:
        return self.request("POST", path, body, headers)

    def delete(self, path: str, headers: dict | None = None) -> Response:
        return self.request("DELETE", path, None, headers)

    def stream_events(self, path: str, body: Any = None) -> Iterator[tuple[str, Any]]:
        """Yield an event stream: of a GET, or with a body of a POST. Closing it disconnects."""
        method = "GET" if body is None else "POST"
        connection = self.send_request(method, path, body, {"Accept": "text/event-stream"})
        with contextlib.closing(connection), connection.getresponse() as response:
            if response.status != 200:
                raise AssertionError(f"{response.status}: {response.read()!r}")
            yield from read_events(response)

    def get_metric(self, name: str) -> float:
        """One sample of /metrics, named with its labels; 0 if it is absent."""
        samples = (line.rpartition(" ") for line in self.get("/metrics").body.decode().split("\n"))
        return next((float(number) for sample, _, number in samples if sample == name), 0.0)

    def get_memory_bytes(self, field: str = "VmRSS") -> int:
        """Bytes resident now, or with "VmHWM" at the peak."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))

    def get_cpu_seconds(self) -> float:
        """Used so far, by all its threads."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


class DaemonTest(unittest.TestCase):
    """Tests that share one daemon."""

    flags: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    daemon: Daemon

    @classmethod
    def setUpClass(cls) -> None:
        cls.daemon = Daemon(*cls.flags, **cls.variables)
        cls.addClassCleanup(cls.daemon.stop)

    def assert_problem(self, response: Response, status: int, code: str) -> dict:
        self.assertEqual(
            (response.status, response.json.get("code")), (status, code), response.body[:500]
        )
        self.assertEqual(response.headers["Content-Type"], "application/problem+json")
        return response.json
