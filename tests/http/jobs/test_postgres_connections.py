"""The database URL, privileges, connection limits and dropped connections."""

import contextlib
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from harness import FOREST, run_mdpd, wait_until
from stores import PostgresStore, StoreTest, await_end, get_shared_server, submit_job

MAX_IDLE_SECONDS = 5  # of a pooled connection


class ForgetfulProxy(contextlib.AbstractContextManager):
    """Relays loopback TCP to a Unix socket, and discards traffic on a connection that has idled."""

    def __init__(self, path):
        self.path = path
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept_connections, daemon=True).start()

    def __exit__(self, *exception):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept_connections(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.relay_traffic, args=[client], daemon=True).start()

    def relay_traffic(self, client):
        with contextlib.suppress(OSError), client, socket.socket(socket.AF_UNIX) as server:
            server.connect(self.path)
            while ready := select.select([client, server], [], [], MAX_IDLE_SECONDS + 0.5)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                (server if ready[0] is client else client).sendall(data)
            while client.recv(1 << 16):
                pass


class Connections(StoreTest):
    def setUp(self):
        self.server = get_shared_server()
        self.store = PostgresStore(self.server.url)
        self.addCleanup(self.store.remove)

    def create_role(self, options=""):
        """Return the variables for a role that may use the tables, but not create any."""
        self.start().stop()
        role = schema = self.store.schema
        self.store.execute_sql(
            f"CREATE ROLE {role} LOGIN {options}; GRANT USAGE ON SCHEMA {schema} TO {role};"
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role}"
        )
        self.addCleanup(self.store.execute_sql, f"DROP OWNED BY {role}; DROP ROLE {role}")
        return {"MDPD_DATABASE": self.store.url.replace("user=mdpd", f"user={role}")}

    def alter_role(self, change):
        self.store.execute_sql(f"ALTER ROLE {self.store.schema} {change}")

    def submit_concurrently(self, daemon):
        """Open several pooled connections, by making submissions wait for a lock."""
        with ThreadPoolExecutor(6) as pool:
            with self.store.hold_transaction("LOCK mdpd_chunks; SELECT 1"):
                futures = [pool.submit(daemon.post, "/v1/jobs", FOREST) for _ in range(6)]
                time.sleep(0.3)
            return {future.result().status for future in futures}

    def test_a_url_that_would_leak_its_password_is_rejected(self):
        for url in (
            "postgresql://me:hunter/secret@127.0.0.1:1/db",
            "postgresql://me:1/secret@127.0.0.1:1/db",
            "postgresql://me:hunter@%2Fsecret@%2Fnone/db",
            "postgresql://me:hunter@/secret@127.0.0.1:1/db",
            "postgresql://127.0.0.1:secret/db",
            "postgres://127.0.0.1:1?password=hunter@%2Fsecret",
            "postgresql://me:hunter%zzsecret@127.0.0.1:1/db",
            "host=/none password=hunter secret",
        ):
            with self.subTest(url):
                process = run_mdpd("serve", "--listen", "127.0.0.1:0", MDPD_DATABASE=url)
                self.assertEqual(process.returncode, 1)
                self.assertIn("percent-encoded", process.stderr)
                self.assertNotRegex(process.stderr, "hunter|secret")

    def test_unambiguous_special_characters_are_accepted(self):
        host, query = quote(self.server.directory, safe=""), self.store.url.split("&")[-1]
        for url in (
            f"postgresql://mdpd:a%40b%2Fc?d:e@{host}/postgres?{query}",
            f"{self.store.url}&password=a@b/c",
            f"host={self.server.directory} user=mdpd dbname=postgres password=a://b@c@d"
            f" options=-csearch_path={self.store.schema}",
        ):
            self.assertEqual(self.start(MDPD_DATABASE=url).get("/v1/jobs").status, 200, url)

    def test_a_role_without_create_can_use_an_existing_store(self):
        daemon = self.start(**self.create_role())
        self.assertEqual(await_end(daemon, submit_job(daemon, FOREST))["state"], "succeeded")

    def test_a_full_server_is_retried_at_startup(self):
        daemon = self.start(**self.create_role("CONNECTION LIMIT 0"))
        self.assert_problem(daemon.get("/v1/jobs"), 503, "busy")
        self.alter_role("CONNECTION LIMIT -1")
        wait_until(lambda: daemon.get("/v1/jobs").status == 200)

    def test_requests_share_the_connections_that_a_full_server_allows(self):
        daemon = self.start(**self.create_role("CONNECTION LIMIT 3"))
        self.assertEqual(self.submit_concurrently(daemon), {202})

    def test_a_read_only_connection_is_not_kept(self):
        variables = self.create_role()
        self.alter_role("SET default_transaction_read_only = on")
        daemon = self.start(**variables)
        self.assertEqual(daemon.get("/v1/jobs").status, 200)
        self.assert_problem(daemon.post("/v1/jobs", FOREST), 503, "busy")
        self.alter_role("RESET default_transaction_read_only")
        self.assertEqual(self.submit_concurrently(daemon), {202})

    def test_a_connection_that_a_proxy_dropped_is_not_used(self):
        proxy = self.enterContext(ForgetfulProxy(f"{self.server.directory}/.s.PGSQL.5432"))
        daemon = self.start(MDPD_DATABASE=f"{self.store.url}&host=127.0.0.1&port={proxy.port}")
        self.assertEqual(self.submit_concurrently(daemon), {202})
        time.sleep(MAX_IDLE_SECONDS + 1)
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        timers = [row[5].split(":") for row in sockets if row[2].endswith(f":{proxy.port:04X}")]
        keepalive_ticks = [int(ticks, 16) for kind, ticks in timers if kind == "02"]
        self.assertLess(max(keepalive_ticks), 1000)  # of 10 ms; the system's default is two hours
        self.assertEqual(self.submit_concurrently(daemon), {202})
