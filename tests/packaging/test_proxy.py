"""The Compose file's proxy configuration, run for real in front of two daemons."""

import contextlib
import copy
import json
import os
import shutil
import socket
import subprocess
import unittest

from harness import SLOW_CONVERGING, FOREST, ROOT, Daemon, wait_until

HAPROXY = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")


class Proxy(unittest.TestCase):
    def setUp(self):
        self.daemons = [self.enterContext(Daemon(MDPD_API_KEY="a-key-for-tests")) for _ in range(2)]
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        addresses = {
            "PROXY_LISTEN": f"fd@{listener.fileno()}",
            "PROXY_FIRST": f"127.0.0.1:{self.daemons[0].port}",
            "PROXY_SECOND": f"127.0.0.1:{self.daemons[1].port}",
        }
        command = [HAPROXY, "-q", "-db", "-f", ROOT / "docker/haproxy.cfg"]
        process = subprocess.Popen(command, env=addresses, pass_fds=[listener.fileno()])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.proxy = copy.copy(self.daemons[0])
        self.proxy.port = listener.getsockname()[1]

    def count_busy_workers(self):
        return [daemon.get_metric("mdpd_workers_busy") for daemon in self.daemons]

    def test_large_body_passes(self):
        response = self.proxy.post("/v1/solve", json.dumps(FOREST) + " " * 50_000_000)
        self.assertEqual(response.json["policy"], [0, 0, 0])

    def test_events_arrive_while_solving(self):
        with contextlib.closing(self.proxy.stream_events("/v1/solve", SLOW_CONVERGING)) as events:
            self.assertEqual(next(events)[0], "progress")

    def test_solves_are_balanced_and_disconnecting_cancels_them(self):
        open_connections = [
            self.proxy.send_request("POST", "/v1/solve", SLOW_CONVERGING) for _ in self.daemons
        ]
        wait_until(lambda: all(self.count_busy_workers()), "a solve on each daemon")
        for connection in open_connections:
            connection.close()
        wait_until(lambda: not any(self.count_busy_workers()), "both solves to be cancelled")

    def test_no_request_fails_once_a_daemon_is_dead(self):
        self.daemons[0].kill()
        self.assertEqual([self.proxy.post("/v1/solve", FOREST).status for _ in range(6)], [200] * 6)
