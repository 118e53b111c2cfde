"""Good, bad, huge and abandoned requests from many connections at once.

Fails on a crash, a wrong solution, memory that keeps growing, or anything still held at the end.
"""

import argparse
import asyncio
import gzip
import json
import random
import resource
import statistics
import time
from collections import Counter

import numpy as np

from harness import SLOW_CONVERGING, Daemon, encode_body, wait_until

FLAGS = ("--max-body", "32M", "--max-memory", "512M", "--log-level", "error")
PERIODS = 5  # memory is compared between these parts of the run


class Model:
    """A random dense model, with its value by policy iteration in NumPy."""

    def __init__(self, states, seed):
        rng = np.random.default_rng(seed)
        P, R = rng.dirichlet(np.ones(states), (states, 3)), rng.normal(size=(states, 3))
        every, policy, before = np.arange(states), np.zeros(states, int), None
        while not np.array_equal(policy, before):
            self.value = np.linalg.solve(np.eye(states) - 0.9 * P[every, policy], R[every, policy])
            before, policy = policy, (R + 0.9 * P @ self.value).argmax(axis=1)
        self.policy = policy.tolist()
        self.fields = {"P": P.tolist(), "R": R.tolist(), "axes": "state,action,next"}
        self.body = encode_body(self.fields | {"discount": 0.9})

    def check(self, solution):
        assert solution["policy"] == self.policy, "wrong policy"
        assert np.abs(solution["value"] - self.value).max() < 1e-7, "wrong value"


SMALL = [Model(2 + seed % 9, seed) for seed in range(50)]
MEDIUM, HUGE = Model(100, 0), Model(500, 0)
LONG_RESPONSE = encode_body({"template": "forest", "horizon": 200_000, "trace_limit": 0})
BAD = [
    ("/v1/solve", SMALL[3].body[:-9], 400, "malformed_body"),
    ("/v1/solve", random.Random(0).randbytes(3000), 400, "malformed_body"),
    ("/v1/solve", b'{"P": [[0.5, 0.4], [0, 1]], "R": [0, 1], "discount": 0.9}', 422, "row_sum"),
    ("/v1/solve", b'{"template": "forest", "gamma": 0.9}', 422, "unknown_field"),
    ("/v1/solve", b'{"template": "forest", "horizon": 1e12}', 413, "too_large"),
    ("/v1/solve", b'{"P": ' + b"[" * 5000, 413, "too_large"),
    ("/v1/nothing", b"{}", 404, "not_found"),
]


class Busy(Exception):
    """A 503, which is a fair answer to anything under such a load."""


class Connection:
    """One connection, opened again whenever it has been dropped."""

    def __init__(self, port):
        self.port, self.reader, self.writer = port, None, None

    async def open(self):
        if not self.writer:
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)

    def drop(self):
        if self.writer:
            self.writer.transport.abort()
        self.writer = None

    async def send(self, path, body=b"", header="", method="POST", length=None):
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{header}"
        self.writer.write(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode())
        for start in range(0, len(body), 1 << 18):
            self.writer.write(body[start : start + (1 << 18)])
            await self.writer.drain()

    async def receive(self, status=200):
        head = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower()
        body = b""
        if "chunked" in head:
            while size := int(await self.reader.readline(), 16):
                body += (await self.reader.readexactly(size + 2))[:-2]
            await self.reader.readline()
        elif "content-length:" in head:
            body = await self.reader.readexactly(int(head.split("content-length:")[1].split()[0]))
        if "connection: close" in head:
            self.drop()
        found = int(head.split()[1])
        if found == 503:
            raise Busy
        assert found == status, f"{found}, not {status}: {body[:300]!r}"
        return gzip.decompress(body) if "content-encoding: gzip" in head else body

    async def call(self, *request, status=200, **options):
        await self.send(*request, **options)
        return await self.receive(status)


def check_unless_busy(model, solution):
    if solution.get("code") == "busy":
        raise Busy
    model.check(solution)


async def small(connection):
    model = random.choice(SMALL)
    method = random.choice(["auto", "policy_iteration", "value_iteration", "gauss_seidel"])
    model.check(json.loads(await connection.call(f"/v1/solve?method={method}", model.body)))


async def medium(connection):
    MEDIUM.check(
        json.loads(await connection.call("/v1/solve", MEDIUM.body, "Accept-Encoding: gzip\r\n"))
    )


async def batch(connection):
    models = random.choices(SMALL, k=20)
    body = await connection.call("/v1/batch", b"\n".join(model.body for model in models))
    *lines, last = map(json.loads, body.splitlines())
    assert last["count"] == len(lines) == len(models)
    for model, line in zip(models, lines):
        check_unless_busy(model, line.get("result") or line["problem"])


async def follow(connection, model, *request, **options):
    body = await connection.call(*request, header="Accept: text/event-stream\r\n", **options)
    check_unless_busy(model, json.loads(body.partition(b"event: done\ndata: ")[2]))


async def events(connection):
    model = random.choice(SMALL)
    await follow(connection, model, "/v1/solve", model.body)


async def job(connection):
    model = random.choice(SMALL)
    path = "/v1/jobs/" + json.loads(await connection.call("/v1/jobs", model.body, status=202))["id"]
    await follow(connection, model, f"{path}/events", method="GET")
    await connection.call(path, method="DELETE", status=204)


async def bad(connection):
    path, body, status, code = random.choice(BAD)
    assert json.loads(await connection.call(path, body, status=status))["code"] == code


async def not_http(connection):
    connection.writer.write(random.randbytes(200) + b"\r\n\r\n")
    await asyncio.sleep(0.05)
    connection.drop()


async def huge(connection):
    HUGE.check(json.loads(await connection.call("/v1/solve", HUGE.body)))


async def past_the_limit(connection):
    await connection.call("/v1/solve", b"", "Expect: 100-continue\r\n", length=1 << 40, status=413)
    connection.drop()


async def abandoned_upload(connection):
    await connection.send(
        "/v1/solve", MEDIUM.body[:50_000], length=random.randrange(60_000, 20_000_000)
    )
    await asyncio.sleep(random.random() / 2)
    connection.drop()


async def abandoned_solve(connection):
    path = random.choice(["/v1/solve", "/v1/batch"])
    await connection.send(
        path, encode_body(SLOW_CONVERGING), random.choice(["", "Accept: text/event-stream\r\n"])
    )
    await asyncio.sleep(random.random() / 5)
    connection.drop()


async def abandoned_response(connection):
    await connection.send("/v1/solve", LONG_RESPONSE)
    await connection.reader.read(1000)
    connection.drop()


SHARES = {
    small: 7000,
    medium: 50,
    batch: 100,
    events: 300,
    job: 50,
    bad: 2000,
    not_http: 200,
    huge: 5,
    past_the_limit: 100,
    abandoned_upload: 140,
    abandoned_solve: 50,
    abandoned_response: 5,
}


async def client(port, until, pause, counts):
    connection = Connection(port)
    while True:
        await connection.open()
        await asyncio.sleep(random.uniform(0, 2 * pause))
        if time.monotonic() > until:
            return connection.drop()
        [kind] = random.choices(list(SHARES), SHARES.values())
        counts[kind.__name__] += 1
        try:
            await asyncio.wait_for(kind(connection), 120)
        except Busy:
            counts["of which busy"] += 1


async def run(daemon, options, counts):
    """Resident memory, once a second."""
    until = time.monotonic() + options.seconds
    clients = asyncio.gather(
        *(client(daemon.port, until, options.pause, counts) for _ in range(options.connections))
    )
    resident = []
    while time.monotonic() < until and not clients.done():
        resident.append(daemon.get_memory_bytes() / 1e6)
        await asyncio.sleep(1)
    await clients
    return resident


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--connections", type=int, default=1000)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between requests")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    counts = Counter()
    with Daemon(*FLAGS) as daemon:
        resident = asyncio.run(run(daemon, options, counts))
        for gauge in ("requests_in_flight", "workers_busy", "memory_reserved_bytes"):
            wait_until(lambda: daemon.get_metric(f"mdpd_{gauge}") == 0, f"{gauge} to return to 0")
        time.sleep(4)  # an idle daemon gives freed memory back
        peak, idle = daemon.get_memory_bytes("VmHWM") / 1e6, daemon.get_memory_bytes() / 1e6
    busy = counts.pop("of which busy", 0)
    print(f"{counts.total()} requests, {busy} told to retry, none answered wrongly")
    print(", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.most_common()))
    medians = [statistics.median(part) for part in np.array_split(resident, PERIODS)]
    print("median resident MB by fifth of the run:", *(f"{median:.0f}" for median in medians))
    print(f"peak {peak:.0f} MB, idle afterwards {idle:.0f} MB")
    assert medians[-1] < 1.5 * max(medians[:2]), "memory keeps growing"


if __name__ == "__main__":
    main()
