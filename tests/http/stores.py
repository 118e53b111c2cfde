"""Scratch stores, and the calls that tests of models and jobs share.

A subclass of StoreTest under @on_both_stores runs once on SQLite and once on PostgreSQL. That is
the database at $MDPD_TEST_DATABASE, in a schema of its own, or else a scratch server. With neither
those tests are skipped, or fail if $MDPD_REQUIRE_POSTGRES is set.
"""

import atexit
import contextlib
import functools
import os
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE
from typing import Any
from urllib.parse import quote

from harness import Daemon, DaemonTest, wait_until

ENDED = ("succeeded", "failed", "cancelled")
SAMPLES = Path(__file__).parent / "samples"


def find_postgres_program(name: str) -> str:
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name)
    if found:
        return found
    if os.environ.get("MDPD_REQUIRE_POSTGRES"):
        raise AssertionError(f"PostgreSQL's {name} is not installed")
    raise unittest.SkipTest("PostgreSQL is not installed")


class PostgresServer:
    """A server in a scratch directory, reached through a Unix socket there."""

    def __init__(self, durable: bool = False) -> None:
        self.initdb, self.control = find_postgres_program("initdb"), find_postgres_program("pg_ctl")
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self.directory = tempfile.mkdtemp(prefix="mdpd-postgres-")
        self.options = f"-k {self.directory} -c listen_addresses= -c fsync={durable}"
        self.url = f"postgresql:///postgres?host={quote(self.directory)}&user=mdpd"
        if self.user:
            shutil.chown(self.directory, self.user)
        atexit.register(self.remove)
        self._run(self.initdb, "--no-sync", "--auth=trust", "--username=mdpd", "--no-locale")
        self.start()

    def _run(self, program: str, *arguments: str, check: bool = True) -> None:
        command = [program, "-D", f"{self.directory}/data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.directory, check=check, stdout=subprocess.DEVNULL
        )

    def start(self) -> None:
        self._run(self.control, "start", "-l", f"{self.directory}/log", "-o", self.options)

    def crash(self) -> None:
        """Stop with no checkpoint, so that the next start has to recover."""
        self._run(self.control, "stop", "-m", "immediate")

    def list_process_ids(self) -> list[int]:
        first = int(Path(self.directory, "data/postmaster.pid").read_text().split()[0])
        others = run_psql(
            self.url, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        )
        return [first, *map(int, others.split())]

    def remove(self) -> None:
        if Path(self.directory, "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.directory, ignore_errors=True)


@functools.cache
def get_shared_server() -> PostgresServer:
    return PostgresServer()


def run_psql(url: str, statement: str) -> str:
    command = [find_postgres_program("psql"), "-XAtq", "-c", statement, url]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return done.stdout.strip()


class SqliteStore:
    def __init__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="mdpd-store-")
        self.directory = Path(self.scratch.name, "data")
        self.variables = {"MDPD_DATA_DIR": str(self.directory)}

    def execute_sql(self, statement: str) -> str:
        """Run one statement, and give the first value of its result."""
        with contextlib.closing(
            sqlite3.connect(self.directory / "store.sqlite3", timeout=60)
        ) as connection, connection:
            row = connection.execute(statement).fetchone()
            return str(row[0]) if row else ""

    def restore_sample(self) -> None:
        """Fill the store with a sample of format 1."""
        self.directory.mkdir()
        shutil.copy(SAMPLES / "format-1.sqlite3", self.directory / "store.sqlite3")

    def is_writable(self) -> bool:
        with contextlib.closing(
            sqlite3.connect(self.directory / "store.sqlite3", timeout=0)
        ) as connection:
            with contextlib.suppress(sqlite3.OperationalError):
                connection.execute("BEGIN IMMEDIATE")
            return connection.in_transaction

    def remove(self) -> None:
        self.scratch.cleanup()


class PostgresStore:
    def __init__(self, url: str | None = None) -> None:
        url = url or os.environ.get("MDPD_TEST_DATABASE") or get_shared_server().url
        self.schema = f"mdpd_test_{secrets.token_hex(8)}"
        self.url = f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{self.schema}"
        self.variables = {"MDPD_DATABASE": self.url}
        self.execute_sql(f"CREATE SCHEMA {self.schema}")

    def execute_sql(self, statement: str) -> str:
        return run_psql(self.url, statement)

    @contextlib.contextmanager
    def hold_transaction(self, query: str) -> Iterator[None]:
        """Hold the locks of a query that gives one row."""
        command = [find_postgres_program("psql"), "-XAtq", self.url]
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0) as client:
            client.stdin.write(f"BEGIN; {query};\n".encode())
            client.stdout.readline()
            yield

    def restore_sample(self) -> None:
        self.execute_sql(SAMPLES.joinpath("format-1.sql").read_text())

    def is_writable(self) -> bool:
        return True

    def remove(self) -> None:
        self.execute_sql(f"DROP SCHEMA {self.schema} CASCADE")


def create_resource(daemon: Daemon, path: str, body: Any, status: int, headers: dict | None) -> str:
    response = daemon.post(path, body, headers)
    if response.status != status:
        raise AssertionError(f"{path} gave {response.status}: {response.body[:500]!r}")
    return response.json["id"]


def submit_job(daemon: Daemon, body: Any, query: str = "", headers: dict | None = None) -> str:
    return create_resource(daemon, f"/v1/jobs{query}", body, 202, headers)


def upload_model(daemon: Daemon, body: Any, query: str = "", headers: dict | None = None) -> str:
    return create_resource(daemon, f"/v1/models{query}", body, 201, headers)


def await_job(daemon: Daemon, job_id: str, condition: Callable[[dict], Any]) -> dict:
    def poll_job() -> dict | None:
        response = daemon.get(f"/v1/jobs/{job_id}")
        if response.status not in (200, 503):
            raise AssertionError(f"job {job_id} gave {response.status}: {response.body!r}")
        return response.json if response.status == 200 and condition(response.json) else None

    return wait_until(poll_job, f"job {job_id}")


def await_end(daemon: Daemon, job_id: str) -> dict:
    return await_job(daemon, job_id, lambda job: job["state"] in ENDED)


def await_progress(daemon: Daemon, job_id: str, attempt: int = 1) -> dict:
    return await_job(daemon, job_id, lambda job: job["attempts"] >= attempt and job["progress"])


def await_result(daemon: Daemon, job_id: str) -> dict:
    await_end(daemon, job_id)
    return daemon.get(f"/v1/jobs/{job_id}/result").json


def list_all_pages(daemon: Daemon, kind: str, query: str = "limit=1000") -> list[dict]:
    items, cursor = [], ""
    while cursor is not None:
        page = daemon.get(f"/v1/{kind}?{query}&cursor={cursor}").json
        items += page[kind]
        cursor = page["next_cursor"]
    return items


def strip_timing(value: Any) -> Any:
    """A response without the parts that differ from run to run."""
    if isinstance(value, dict):
        return {k: strip_timing(v) for k, v in value.items() if k not in ("timing", "seconds")}
    return [strip_timing(item) for item in value] if isinstance(value, list) else value


def make_forest(states: int, **options: Any) -> dict:
    return {"template": "forest", "parameters": {"states": states}, **options}


class StoreTest(DaemonTest):
    """Each test has an empty store, and starts the daemons that it needs."""

    kind: type = SqliteStore

    @classmethod
    def setUpClass(cls) -> None:
        pass

    def setUp(self) -> None:
        self.store = self.kind()
        self.addCleanup(self.store.remove)

    def start(self, *flags: Any, **variables: str) -> Daemon:
        daemon = Daemon(*flags, **self.store.variables | variables)
        self.addCleanup(daemon.stop)
        return daemon


def on_both_stores(test: type) -> type:
    twin = type(f"{test.__name__}OnPostgres", (test,), {"kind": PostgresStore})
    twin.__module__ = test.__module__
    setattr(sys.modules[test.__module__], twin.__name__, twin)
    return test
