"""Defaults and behaviour under ulimit and control groups."""

import json
import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FOREST, Daemon, run_mdpd
from launcher import is_sanitized, wrap_mdpd

MEBIBYTE = 1 << 20
DENSE = {
    "template": "random",
    "parameters": {"states": 200, "successors": 200},
    "discount": 0.999,
    "method": "policy_iteration",
}


class AddressSpace(unittest.TestCase):
    def setUp(self):
        if is_sanitized():
            self.skipTest("a sanitizer reserves terabytes of address space")

    def assert_concurrent_factorizations_finish(self):
        requests = [FOREST, DENSE, FOREST | {"method": "linear_program"}] * 8
        with Daemon("--workers", 2) as daemon, ThreadPoolExecutor(4) as pool:
            responses = pool.map(lambda request: daemon.post("/v1/solve", request), requests)
            self.assertEqual({response.json["status"] for response in responses}, {"converged"})
            huge = {"template": "forest", "parameters": {"states": 5_000_000}, "discount": 0.9}
            self.assertEqual(daemon.post("/v1/solve", huge).json["code"], "too_large")

    def test_solves_finish_under_a_limit_on_address_space(self):
        wrap_mdpd(self, "ulimit -v 400000")
        self.assert_concurrent_factorizations_finish()

    def test_solves_finish_under_a_limit_on_data(self):
        wrap_mdpd(self, "ulimit -d 300000")
        self.assert_concurrent_factorizations_finish()

    def test_a_limit_below_the_blas_buffer_is_reported(self):
        wrap_mdpd(self, "ulimit -v 180000")
        process = run_mdpd("solve", "-", stdin=FOREST)
        self.assertEqual(process.returncode, 1)
        self.assertIn("ulimit -v", process.stderr)


class Affinity(unittest.TestCase):
    def test_every_thread_may_use_every_core(self):
        with Daemon() as daemon:
            for thread in Path(f"/proc/{daemon.process.pid}/task").iterdir():
                self.assertEqual(os.sched_getaffinity(int(thread.name)), os.sched_getaffinity(0))


class ControlGroups(unittest.TestCase):
    def read_defaults(self, groups, mounts, files):
        """Start the daemon on a mock hierarchy, and return its memory in MiB and its workers."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        mount_lines = [
            f"{30 + i} 1 0:{30 + i} {subtree} {root}/{name} rw shared:1 - {filesystem}\n"
            for i, (name, subtree, filesystem) in enumerate(mounts)
        ]
        for name, text in (files | {"cgroup": groups, "mountinfo": "".join(mount_lines)}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(str(text))
        setup = f"for name in cgroup mountinfo; do mount --bind {root}/$name /proc/$$/$name; done"
        wrap_mdpd(self, setup, private_mounts=True)
        with Daemon() as daemon:
            (line,) = daemon.read_log("listening")
            self.assertEqual(daemon.post("/v1/solve", json.dumps(FOREST)).status, 200)
            return line["max_memory"] / MEBIBYTE, line["workers"]

    def test_version_2_applies_memory_high_of_an_ancestor(self):
        files = {
            "v2/a/memory.high": 400 * MEBIBYTE,
            "v2/a/memory.max": 800 * MEBIBYTE,
            "v2/a/b/memory.high": "max",
            "v2/a/b/cpu.max": "50000 100000",
        }
        mounts = [("v2", "/", "cgroup2 cgroup2 rw")]
        self.assertEqual(self.read_defaults("0::/a/b\n", mounts, files), (300, 1))

    def test_version_1_applies_the_limits_of_nested_groups(self):
        files = {
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "memory/a/memory.limit_in_bytes": 400 * MEBIBYTE,
            "memory/a/b/memory.limit_in_bytes": 800 * MEBIBYTE,
            "memory/c/memory.limit_in_bytes": 100 * MEBIBYTE,
            "cpu/c/cpu.cfs_quota_us": 100000,
            "cpu/c/cpu.cfs_period_us": 100000,
        }
        mounts = [
            ("memory", "/", "cgroup cgroup rw,memory"),
            ("cpu", "/", "cgroup cgroup rw,cpu,cpuacct"),
        ]
        groups = "4:memory:/a/b\n2:cpu,cpuacct:/c\n0::/\n"
        self.assertEqual(self.read_defaults(groups, mounts, files), (300, 1))

    def test_a_container_sees_only_a_subtree(self):
        files = {
            "memory/memory.limit_in_bytes": 800 * MEBIBYTE,
            "memory/inner/memory.limit_in_bytes": 400 * MEBIBYTE,
        }
        mounts = [("memory", "/docker/abc", "cgroup cgroup rw,memory")]
        self.assertEqual(self.read_defaults("4:memory:/docker/abc/inner\n", mounts, files)[0], 300)
