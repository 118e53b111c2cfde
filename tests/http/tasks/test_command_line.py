"""The command line: tasks from files, flags, variables and exit statuses."""

import gzip
import json
import os
import pty
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import (
    SLOW_CONVERGING,
    FOREST,
    FOREST_VALUE,
    MDPD,
    TIMEOUT_SECONDS,
    ROOT,
    Daemon,
    run_mdpd,
)

TABLE = "state,action,next,probability,reward\na,stay,a,1,1\na,go,b,1,0\nb,stay,b,1,3\n"


class Tasks(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def write_file(self, name, content):
        path = self.directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run_command(self, *arguments, status=0, **options):
        done = run_mdpd(*arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout)

    def test_a_file_and_standard_input_give_what_http_gives(self):
        with Daemon() as daemon:
            expected = daemon.post("/v1/solve", FOREST).json["value"]
        for found, known in zip(expected, FOREST_VALUE, strict=True):
            self.assertAlmostEqual(found, known, places=7)
        path = self.write_file("forest.json", json.dumps(FOREST))
        self.assertEqual(self.run_command("solve", path)["value"], expected)
        self.assertEqual(self.run_command("solve", "-", stdin=FOREST)["value"], expected)

    def test_every_task_runs(self):
        for task, fields, member in [
            ("validate", [], "model"),
            ("evaluate", ["--policy", "[0,0,0]"], "improved_policy"),
            ("verify", ["--value", "[0,0,0]"], "backup"),
            (
                "simulate",
                ["--policies", '[{"name":"a","policy":"optimal"}]', "--start", 0],
                "results",
            ),
            ("learn", ["--steps", 100], "q"),
        ]:
            with self.subTest(task):
                self.assertIn(member, self.run_command(task, "-", *fields, stdin=FOREST))

    def test_flags_override_the_file_in_every_spelling(self):
        for words in (
            ["-", "--discount", "0.5", "--trace-limit", "0"],
            ["--discount=0.5", "--trace_limit=0", "-"],
            ["--discount", "0.5", "--trace-limit", "0", "--allow-partial", "-"],
        ):
            response = self.run_command("solve", *words, stdin=FOREST)
            self.assertEqual((response["discount"], response.get("trace", [])), (0.5, []))

    def test_format_follows_the_extension_or_the_flag(self):
        for words, stdin in [
            ([self.write_file("table.csv", TABLE)], ""),
            ([self.write_file("TABLE.CSV", TABLE)], ""),
            ([self.write_file("table.tsv", TABLE.replace(",", "\t"))], ""),
            ([self.write_file("table.csv.gz", gzip.compress(TABLE.encode()))], ""),
            (["-", "--format", "csv"], TABLE),
        ]:
            response = self.run_command("solve", *words, "--discount", 0.9, stdin=stdin)
            self.assertEqual(response["policy"], ["go", "stay"])

    def test_a_rejection_prints_the_problem_and_explains_on_standard_error(self):
        done = run_mdpd("solve", "-", "--discont", 0.5, stdin=FOREST)
        self.assertEqual((done.returncode, json.loads(done.stdout)["code"]), (1, "unknown_field"))
        self.assertIn("discount", done.stderr)

    def test_a_partial_solution_never_exits_with_zero(self):
        words = ["solve", "-", "--max-iterations", 3]
        self.assertEqual(
            self.run_command(*words, stdin=SLOW_CONVERGING, status=1)["code"], "not_converged"
        )
        response = self.run_command(*words, "--allow-partial", stdin=SLOW_CONVERGING, status=3)
        self.assertEqual(response["status"], "iteration_limit")

    def test_limits_apply_from_flags_and_variables(self):
        path = self.write_file("forest.json", json.dumps(FOREST))
        for words, variables, flag in [
            ([path, "--max-body", 50], {}, "--max-body"),
            (["-"], {"MDPD_MAX_BODY": "50"}, "--max-body"),
            ([path, "--max-depth", 2], {}, "--max-depth"),
            ([path, "--max-request-memory", 100], {}, "--max-request-memory"),
        ]:
            problem = self.run_command("solve", *words, stdin=FOREST, status=1, **variables)
            self.assertEqual(problem["code"], "too_large")
            self.assertIn(flag, problem["detail"])
        self.run_command("solve", path, "--max-body", "1K", MDPD_MAX_BODY="50")

    def test_verbose_prints_each_iteration(self):
        done = run_mdpd("solve", "-", "--verbose", "--max-iterations", 4, stdin=SLOW_CONVERGING)
        self.assertEqual(re.findall(r"^iteration (\d+) ", done.stderr, re.M), list("1234"))
        self.assertEqual(run_mdpd("solve", "-", stdin=FOREST).stderr, "")

    def test_a_terminal_shows_progress_and_an_interrupt_keeps_the_best_solution(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        command = [
            MDPD,
            "solve",
            self.write_file("slow.json", json.dumps(SLOW_CONVERGING)),
            "--max-seconds=60",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
            os.close(theirs)
            self.assertIn(b"\r", os.read(ours, 1000))
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(process.returncode, 130)
        self.assertEqual(json.loads(output)["partial"]["status"], "cancelled")

    def test_batch(self):
        lines = "".join(json.dumps(FOREST | {"id": i}) + "\n" for i in range(300)) + "{"
        for source in (
            self.write_file("a.jsonl", lines),
            self.write_file("a.gz", gzip.compress(lines.encode())),
        ):
            done = run_mdpd("batch", source, "--discount", 0.5)
            *responses, last = map(json.loads, done.stdout.splitlines())
            self.assertEqual(
                (done.returncode, last), (0, {"done": True, "count": 301, "failed": 1})
            )
            self.assertEqual([response["id"] for response in responses], [*range(300), None])
            self.assertEqual(responses[0]["result"]["discount"], 0.5)

    def test_a_response_that_cannot_be_written_is_a_failure(self):
        for task in ("solve", "batch"):
            with open("/dev/full", "w") as full:
                done = subprocess.run(
                    [MDPD, task, "-"], input=json.dumps(FOREST).encode(), stdout=full, stderr=-1
                )
            self.assertEqual(done.returncode, 2)
            self.assertIn(b"No space left", done.stderr)


class Usage(unittest.TestCase):
    def test_help_and_version(self):
        self.assertRegex(run_mdpd("--version").stdout, r"^mdpd \d+\.\d+\.\d+\n$")
        for words in (["--help"], ["solve", "--help"], ["serve", "-h"]):
            done = run_mdpd(*words)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertIn("Usage: mdpd", done.stdout)

    def test_every_flag_is_documented(self):
        manual = (ROOT / "docs" / "operations.md").read_text()
        flags = re.findall(r"^  (--[a-z-]+)", run_mdpd("serve", "--help").stdout, re.M)
        self.assertGreater(len(flags), 20)
        self.assertEqual([flag for flag in flags if f"`{flag}" not in manual], [])

    def test_usage_errors_are_named(self):
        for words, variables, named in [
            ([], {}, "Usage"),
            (["slove"], {}, "slove"),
            (["solve"], {}, "FILE"),
            (["solve", "/no/such.json"], {}, "/no/such.json"),
            (["solve", "/"], {}, "directory"),
            (["solve", "a", "b"], {}, '"b"'),
            (["solve", "-", "--format", "xml"], {}, "xml"),
            (["serve", "--wokers", 2], {}, "--wokers"),
            (["serve", "--workers"], {}, "needs a value"),
            (["serve", "--workers", 0], {}, "from 1"),
            (["serve", "--workers", 1.5], {}, "whole number"),
            (["serve", "--max-depth", 513], {}, "to 512"),
            (["serve", "--max-body", "big"], {}, "512M"),
            (["serve", "--max-seconds", "nan"], {}, "--max-seconds"),
            (["serve"], {"MDPD_MAX_QUEUE": "-1"}, "MDPD_MAX_QUEUE"),
            (["serve", "--tls-cert", "a.pem"], {}, "--tls-key"),
        ]:
            with self.subTest(words):
                done = run_mdpd(*words, **variables)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(named, done.stderr)

    def test_health_and_a_port_in_use(self):
        with Daemon() as daemon:
            address = f"127.0.0.1:{daemon.port}"
            self.assertEqual(run_mdpd("health", MDPD_LISTEN=f"0.0.0.0:{daemon.port}").returncode, 0)
            second = run_mdpd("serve", "--listen", address, "--data-dir", daemon.data_dir)
            self.assertEqual(second.returncode, 1)
            self.assertIn("already in use", second.stderr)
        self.assertEqual(run_mdpd("health", "--listen", address).returncode, 1)

    def test_direct_solves_need_no_data_directory_of_their_own(self):
        with Daemon() as first, Daemon(MDPD_DATA_DIR=str(first.data_dir)) as second:
            self.assertEqual(second.post("/v1/solve", FOREST).status, 200)
        with Daemon(MDPD_DATA_DIR="/dev/null/mdpd") as homeless:
            self.assertEqual(homeless.post("/v1/solve", FOREST).status, 200)
