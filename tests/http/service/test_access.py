"""Keys, Host, Origin and TLS."""

import ssl
import stat
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SLOW_CONVERGING, FOREST, Daemon, DaemonTest, run_mdpd, wait_until

KEY = "correct-horse-battery"
LISTED = "http://localhost:3000"
EVERYWHERE = ("--listen", "0.0.0.0:0")


def make_scratch_directory(test):
    scratch = tempfile.TemporaryDirectory()
    test.addCleanup(scratch.cleanup)
    return Path(scratch.name)


class WithKey(DaemonTest):
    variables = {"MDPD_API_KEY": KEY, "MDPD_CORS_ORIGIN": f"https://a.example, {LISTED}/"}

    def setUp(self):
        self.daemon.key = None

    def test_only_probes_the_spec_and_the_page_are_open(self):
        for path in ("/healthz", "/readyz", "/openapi.json", "/"):
            self.assertEqual(self.daemon.get(path).status, 200, path)
        for path in ("/metrics", "/v1/templates", "/v1/jobs", "/v1/models/x", "/v1/solve", "/no"):
            for response in (self.daemon.get(path), self.daemon.post(path, FOREST)):
                self.assert_problem(response, 401, "unauthorized")
                self.assertIn("Bearer", response.headers["WWW-Authenticate"])

    def test_only_the_exact_key_authenticates(self):
        for header, status in [
            (f"Bearer {KEY}", 200),
            (f"bearer  {KEY}", 200),
            (f"Bearer {KEY[:-1]}", 401),
            (f"Bearer {KEY}x", 401),
            ("Bearer ", 401),
            (f"Basic {KEY}", 401),
        ]:
            response = self.daemon.post("/v1/solve", FOREST, {"Authorization": header})
            self.assertEqual(response.status, status, header)

    def test_any_host_name_is_accepted(self):
        self.assertEqual(self.daemon.get("/healthz", {"Host": "mdp.example"}).status, 200)

    def test_the_key_never_reaches_the_log(self):
        self.daemon.post(f"/v1/solve?key={KEY}", FOREST, {"Authorization": f"Bearer {KEY}"})
        self.daemon.get("/last", {"Authorization": KEY})
        wait_until(lambda: "/last" in self.daemon.read_log_text())
        self.assertNotIn(KEY, self.daemon.read_log_text())

    def test_a_preflight_needs_no_key(self):
        asked = {
            "Origin": LISTED,
            "Access-Control-Request-Method": "DELETE",
            "Access-Control-Request-Headers": "authorization,idempotency-key",
        }
        response = self.daemon.request("OPTIONS", "/v1/jobs/abc", None, asked)
        self.assertEqual(
            (response.status, response.headers["Access-Control-Allow-Origin"]), (204, LISTED)
        )
        self.assertIn("DELETE", response.headers["Access-Control-Allow-Methods"])
        self.assertIn("idempotency-key", response.headers["Access-Control-Allow-Headers"])

    def test_a_listed_origin_can_read_errors_and_headers(self):
        responses = [self.daemon.post("/v1/solve", FOREST, {"Origin": LISTED})]
        self.daemon.key = KEY
        for path, body in [("/v1/solve", "{"), ("/v1/jobs", FOREST), ("/v1/batch", FOREST)]:
            responses.append(self.daemon.post(path, body, {"Origin": LISTED}))
        self.assertEqual([response.status for response in responses], [401, 400, 202, 200])
        for response in responses:
            self.assertEqual(response.headers.get_all("Access-Control-Allow-Origin"), [LISTED])
            self.assertIn(
                "Location, Retry-After", response.headers["Access-Control-Expose-Headers"]
            )

    def test_a_foreign_origin_is_rejected_even_with_the_key(self):
        self.daemon.key = KEY
        for origin in ("http://localhost:3001", LISTED + ".example", "null"):
            for method in ("POST", "OPTIONS"):
                response = self.daemon.request(method, "/v1/solve", FOREST, {"Origin": origin})
                self.assert_problem(response, 403, "forbidden")
                self.assertIsNone(response.headers["Access-Control-Allow-Origin"])


class WithoutKey(DaemonTest):
    flags = ("--allowed-host", "mdp.internal")

    def test_host(self):
        for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8080", "mdp.internal:80"):
            self.assertEqual(
                self.daemon.post("/v1/solve", FOREST, {"Host": host}).status, 200, host
            )
        for host in (
            "a.example",
            "localhost.a.example",
            "127.0.0.1.a.example",
            "192.0.2.1",
            "x" * 5000,
        ):
            response = self.daemon.post("/v1/solve", FOREST, {"Host": host})
            self.assertIn(
                "--allowed-host", self.assert_problem(response, 403, "forbidden")["detail"]
            )

    def test_only_its_own_page_may_call(self):
        for origin, status in [(self.daemon.url, 200), ("http://127.0.0.1:1", 403), ("null", 403)]:
            response = self.daemon.post("/v1/solve", FOREST, {"Origin": origin})
            self.assertEqual(response.status, status, origin)


class Starting(unittest.TestCase):
    def expect_error(self, *flags):
        done = run_mdpd(
            "serve", "--listen=127.0.0.1:0", "--data-dir", make_scratch_directory(self), *flags
        )
        self.assertEqual(done.returncode, 1)
        return done.stderr

    def test_beyond_loopback_a_private_key_is_made_and_kept(self):
        path = make_scratch_directory(self) / "new" / "directory" / "api-key"
        keys = set()
        for _ in range(2):
            with Daemon(*EVERYWHERE, MDPD_DATA_DIR=str(path.parent), MDPD_API_KEY="") as daemon:
                self.assertEqual(daemon.post("/v1/solve", FOREST).status, 401)
                daemon.key = path.read_text().strip()
                keys.add(daemon.key)
                self.assertEqual(daemon.post("/v1/solve", FOREST).status, 200)
                self.assertIn(str(path), daemon.read_log_text())
                self.assertNotIn(daemon.key, daemon.read_log_text())
        self.assertEqual([len(key) for key in keys], [64])
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)

    def test_only_a_flag_turns_that_off(self):
        with Daemon(*EVERYWHERE, "--no-api-key") as daemon:
            self.assertEqual(daemon.post("/v1/solve", FOREST).status, 200)
            self.assertEqual(daemon.get("/healthz", {"Host": "192.0.2.1"}).status, 200)
            self.assertEqual(daemon.get("/healthz", {"Host": "a.example"}).status, 403)
        self.assertIn("needs a key", self.expect_error(*EVERYWHERE, "--data-dir", "/dev/null/mdpd"))

    def test_a_shared_database_needs_a_supplied_key(self):
        database = f"postgresql://me:hidden@/mdpd?host={make_scratch_directory(self)}"
        message = self.expect_error(*EVERYWHERE, "--database", database)
        self.assertIn("MDPD_API_KEY", message)
        self.assertNotIn("hidden", message)

    def test_a_key_file(self):
        path = make_scratch_directory(self) / "key"
        self.assertIn("No such file", self.expect_error("--api-key-file", path))
        path.write_text(" \n")
        self.assertIn("must hold a key", self.expect_error("--api-key-file", path))
        path.write_text(f"{KEY}\r\n")
        with Daemon("--api-key-file", path) as daemon:
            self.assertEqual(daemon.get("/metrics").status, 401)
            daemon.key = KEY
            self.assertEqual(daemon.get("/metrics").status, 200)

    def test_an_origin_that_could_never_match_is_rejected(self):
        self.assertIn("scheme", self.expect_error("--cors-origin", "app.example"))

    def test_tls(self):
        directory = make_scratch_directory(self)
        certificate, key = directory / "cert.pem", directory / "key.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = "-subj /CN=mdpd -addext subjectAltName=IP:127.0.0.1"
        words = [*command.split(), *names.split(), "-out", certificate, "-keyout", key]
        subprocess.run(words, check=True, capture_output=True)
        self.assertIn("PEM", self.expect_error("--tls-cert", key, "--tls-key", key))
        flags = ("--tls-cert", certificate, "--tls-key", key)
        with Daemon(*flags) as daemon:
            daemon.tls = ssl.create_default_context(cafile=certificate)
            self.assertEqual(daemon.post("/v1/solve", FOREST).json["policy"], [0, 0, 0])
            self.assertEqual(list(daemon.stream_events("/v1/solve", FOREST))[-1][0], "done")
            connection = daemon.send_request("POST", "/v1/solve", SLOW_CONVERGING)
            wait_until(lambda: daemon.get_metric("mdpd_workers_busy") == 1)
            connection.close()
            wait_until(lambda: daemon.get_metric("mdpd_workers_busy") == 0)
            self.assertEqual(run_mdpd("health", "--listen", daemon.port, *flags).returncode, 0)
