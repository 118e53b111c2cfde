"""Time a queue of solver-bound jobs on one daemon and on two, each held to a core of its own."""

import contextlib
import os
import statistics
import sys
import time

from job_load import make_model

from harness import Daemon
from stores import PostgresServer, PostgresStore, await_end, submit_job

JOBS = 20
ROUNDS = 3
OPTIONS = {
    "discount": 0.9999999,
    "method": "gauss_seidel",
    "max_iterations": 10000,
    "allow_partial": True,
    "trace_limit": 0,
}


def start_on_core(core: int, store: PostgresStore) -> Daemon:
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        return Daemon("--workers", 1, **store.variables)
    finally:
        os.sched_setaffinity(0, everywhere)


def measure_seconds(cores: list[int], server: PostgresServer) -> float:
    store = PostgresStore(server.url)
    with contextlib.ExitStack() as stack:
        daemon, *_ = [stack.enter_context(start_on_core(core, store)) for core in cores]
        began = time.monotonic()
        ids = [submit_job(daemon, make_model(number, 2000) | OPTIONS) for number in range(JOBS)]
        for _ in daemon.stream_events(f"/v1/jobs/{ids[-1]}/events"):
            pass  # polling would take processor time from the daemons
        jobs = [await_end(daemon, job_id) for job_id in ids]
        seconds = time.monotonic() - began
    if any(job["state"] != "succeeded" for job in jobs):
        sys.exit("a job did not succeed")
    return seconds


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("this needs two cores")
    server = PostgresServer(durable=True)
    ratios = []
    for _ in range(ROUNDS):
        one, two = measure_seconds(cores[:1], server), measure_seconds(cores[:2], server)
        ratios.append(one / two)
        print(f"{JOBS} jobs: one daemon {one:.2f} s, two {two:.2f} s, {one / two:.2f}x", flush=True)
    print(f"median {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main()
