"""Run service.py on a free loopback port."""

import contextlib
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import wait_until


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def run_baseline(workers: int) -> Iterator[int]:
    """Yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "service:app", "--log-level", "error"]
    command += ["--app-dir", Path(__file__).parent, "--port", port, "--workers", workers]
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            wait_until(lambda: is_listening(port), "the baseline to listen")
            yield port
        finally:
            process.terminate()
