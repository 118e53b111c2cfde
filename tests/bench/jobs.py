"""Time stored models and jobs, small and large, on each store. Prints a Markdown table.

A time is the median from sending a request to having read the whole response. A job's response is
the end of its event stream. The PostgreSQL is a scratch one on this machine, with fsync on.
"""

import argparse
import http.client
import itertools
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "http"))

from harness import FOREST, Daemon  # noqa: E402
from stores import PostgresServer, PostgresStore, SqliteStore, make_forest  # noqa: E402

Store: TypeAlias = SqliteStore | PostgresStore
Figures = Iterator[tuple[str, float]]

SMALL = json.dumps(FOREST).encode()
SMALL_REPEATS, LARGE_REPEATS = 200, 3
CLIENTS, JOBS_PER_CLIENT = 16, 100
LOOKUP_STATE_COUNTS, LOOKUP_REPEATS = (10_000, 161_051, 1_000_000), 100


class Client:
    """One connection that stays open."""

    def __init__(self, daemon: Daemon) -> None:
        self.connection: http.client.HTTPConnection = daemon.connect()

    def send_request(
        self, path: str, body: bytes | None = None, method: str | None = None
    ) -> bytes:
        self.connection.request(method or ("GET" if body is None else "POST"), path, body)
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 300:
            sys.exit(f"{path} gave {response.status}: {text[:300]!r}")
        return text

    def create_resource(self, path: str, body: bytes) -> str:
        return json.loads(self.send_request(path, body))["id"]

    def run_job(self, body: bytes, query: str = "") -> str:
        job_id = self.create_resource(f"/v1/jobs{query}", body)
        if b'"converged"' not in self.send_request(f"/v1/jobs/{job_id}/events"):
            sys.exit("a job did not converge")
        return job_id


def measure_milliseconds(action: Callable[[], object], repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def make_model_reference(model_id: str) -> bytes:
    return json.dumps({"model_id": model_id, "discount": 0.9}).encode()


def measure_small_requests(store: Store) -> Figures:
    with Daemon(**store.variables) as daemon:
        client = Client(daemon)
        by_id = make_model_reference(
            client.create_resource("/v1/models", json.dumps(make_forest(3)).encode())
        )
        actions: dict[str, Callable[[], object]] = {
            "solve": lambda: client.send_request("/v1/solve", SMALL),
            "solve by id": lambda: client.send_request("/v1/solve", by_id),
            "run as a job": lambda: client.run_job(SMALL),
        }
        for name, action in actions.items():
            yield f"3 states: {name}, ms", measure_milliseconds(action, SMALL_REPEATS)


def measure_job_rates(store: Store) -> Figures:
    def submit_many(client: Client) -> None:
        for _ in range(JOBS_PER_CLIENT):
            client.create_resource("/v1/jobs", SMALL)

    with Daemon(**store.variables) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
        for count in (1, CLIENTS):
            clients, jobs = [Client(daemon) for _ in range(count)], count * JOBS_PER_CLIENT
            began = time.perf_counter()
            list(pool.map(submit_many, clients))
            accepted = time.perf_counter()
            clients[0].run_job(SMALL)
            finished = time.perf_counter()
            yield f"3 states, {count} sending: jobs accepted a second", jobs / (accepted - began)
            yield f"3 states, {count} sending: jobs finished a second", jobs / (finished - began)


def make_large_body(client: Client, megabytes: int) -> bytes:
    """A random model in sparse pairs, which take about a kilobyte for each state."""
    parameters = {"states": 1000 * megabytes, "actions": 4, "successors": 8}
    request = {"template": "random", "parameters": parameters, "include": ["sparse_model"]}
    response = client.send_request("/v1/validate", json.dumps(request).encode())
    start = response.index(b"{", response.index(b'"sparse_model"'))
    return response[start : response.index(b"}", start) + 1]


def measure_slowest_submission(daemon: Daemon, meanwhile: Callable[[], object]) -> float:
    client, slowest = Client(daemon), 0.0
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(meanwhile)
        while not other.done():
            slowest = max(
                slowest, measure_milliseconds(lambda: client.create_resource("/v1/jobs", SMALL))
            )
            time.sleep(0.02)
        other.result()
    return slowest


def measure_large_model(store: Store, megabytes: int) -> Figures:
    with Daemon(**store.variables) as daemon:
        client = Client(daemon)
        body = make_large_body(client, megabytes)
        size = f"{len(body) / 1e6:.0f} MB model"
        direct = measure_milliseconds(
            lambda: client.send_request("/v1/solve?discount=0.9", body), LARGE_REPEATS
        )
        yield f"{size}: solve, ms", direct
        as_job = measure_milliseconds(lambda: client.run_job(body, "?discount=0.9"), LARGE_REPEATS)
        yield f"{size}: run as a job, ms", as_job
        times = []
        for _ in range(LARGE_REPEATS):
            times.append(measure_milliseconds(lambda: client.create_resource("/v1/models", body)))
            model_id = json.loads(client.send_request("/v1/models?limit=1"))["models"][0]["id"]
            client.send_request(f"/v1/models/{model_id}", method="DELETE")
        yield f"{size}: store, ms", statistics.median(times)
        slowest = measure_slowest_submission(
            daemon, lambda: client.create_resource("/v1/models", body)
        )
        yield f"{size}: slowest small submission meanwhile, ms", slowest
        by_id = make_model_reference(model_id)
        warm = measure_milliseconds(lambda: client.send_request("/v1/solve", by_id), LARGE_REPEATS)
        yield f"{size}: solve by id, ms", warm
    with Daemon(**store.variables) as daemon:
        cold = measure_milliseconds(lambda: Client(daemon).send_request("/v1/solve", by_id))
        yield f"{size}: first solve by id after a restart, ms", cold


def measure_large_result(store: Store, megabytes: int) -> Figures:
    body = json.dumps(make_forest(10000 * megabytes, discount=0.9)).encode()
    with Daemon(**store.variables) as daemon:
        client = Client(daemon)
        path = f"/v1/jobs/{client.run_job(body)}/result"
        size = f"{len(client.send_request(path)) / 1e6:.0f} MB result"
        actions: dict[str, Callable[[], object]] = {
            "solve": lambda: client.send_request("/v1/solve", body),
            "run as a job": lambda: client.run_job(body),
            "fetch": lambda: client.send_request(path),
            "fetch two states with ?at=": lambda: client.send_request(
                f"{path}?at=1,{9000 * megabytes}"
            ),
        }
        for name, action in actions.items():
            yield f"{size}: {name}, ms", measure_milliseconds(action, LARGE_REPEATS)


def measure_result_lookups(store: Store) -> Figures:
    """The rate of `result?at=` for one state, by the size of the result and the kind of name."""
    with Daemon(**store.variables) as daemon:
        client = Client(daemon)
        for count, is_named in itertools.product(LOOKUP_STATE_COUNTS, (False, True)):
            names = [f"s{state}" if is_named else state for state in range(count)]
            model = {
                "states": names,
                "pair_state": list(range(count)),
                "pair_action": [0] * count,
                "R": [state / 7 for state in range(count)],
                "P_indptr": list(range(count + 1)),
                "P_indices": list(range(count)),
                "P_data": [1] * count,
            }
            path = f"/v1/jobs/{client.run_job(json.dumps(model).encode(), '?discount=0.9')}/result"
            paths = (f"{path}?at={name}" for name in random.choices(names, k=LOOKUP_REPEATS))
            median = measure_milliseconds(lambda: client.send_request(next(paths)), LOOKUP_REPEATS)
            kind = "named" if is_named else "numbered"
            yield f"{count:,} {kind} states: ?at= requests a second, one client", 1000 / median


def measure_store(store: Store, megabytes: int) -> dict[str, float]:
    try:
        figures = dict(measure_small_requests(store)) | dict(measure_job_rates(store))
        return (
            figures
            | dict(measure_large_model(store, megabytes))
            | dict(measure_large_result(store, megabytes))
            | dict(measure_result_lookups(store))
        )
    finally:
        store.remove()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200, help="of the large model, roughly")
    megabytes = parser.parse_args().megabytes
    sqlite = measure_store(SqliteStore(), megabytes)
    postgres = measure_store(PostgresStore(PostgresServer(durable=True).url), megabytes)
    print("| | SQLite | PostgreSQL |\n| --- | --- | --- |")
    for name, pair in zip(sqlite, zip(sqlite.values(), postgres.values())):
        cells = (f"{figure:.{2 if figure < 10 else 0}f}" for figure in pair)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
