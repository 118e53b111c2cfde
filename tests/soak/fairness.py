"""How long small requests wait behind long ones, and how soon long ones stop.

Usage: fairness.py [waiting] [stopping]
Times are in milliseconds. They mean little unless the machine is otherwise idle.
"""

import contextlib
import json
import statistics
import sys
import time

from harness import SLOW_CONVERGING, FOREST, Daemon, encode_body, wait_until

SIDE = 700
MAZE = {
    "template": "gridworld",
    "parameters": {"map": ["G" + "." * (SIDE - 1)] + ["." * SIDE] * (SIDE - 1)},
}
TANGLE = {"template": "random", "parameters": {"states": 200_000, "actions": 8, "successors": 10}}
SLOW_SOLVE = MAZE | {"discount": 0.99999, "method": "value_iteration"}
BURST = 200


def count_busy_workers(daemon):
    return daemon.get_metric("mdpd_workers_busy")


def measure_elapsed(action):
    began = time.monotonic()
    action()
    return (time.monotonic() - began) * 1e3


# ---- Waiting. ----


@contextlib.contextmanager
def hold_requests(daemon, path, body, count):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.callback(daemon.send_request("POST", path, body).close)
        yield


@contextlib.contextmanager
def hold_jobs(daemon, count):
    ids = [daemon.post("/v1/jobs", SLOW_CONVERGING).json["id"] for _ in range(count)]
    yield
    for job in ids:
        daemon.post(f"/v1/jobs/{job}/cancel")


def report_waiting(daemon):
    workers = int(daemon.get_metric("mdpd_workers"))
    many = 4 * workers
    lines = (json.dumps(SLOW_CONVERGING | {"max_iterations": 10**6}) + "\n") * 10_000
    loads = {
        "long solves": hold_requests(daemon, "/v1/solve", SLOW_CONVERGING, many),
        "large models": hold_requests(daemon, "/v1/solve", SLOW_SOLVE | {"tolerance": 1e-9}, many),
        "batches": hold_requests(daemon, "/v1/batch", lines, many),
        "jobs": hold_jobs(daemon, many),
        f"a burst of {BURST} solves": hold_requests(daemon, "/v1/solve", SLOW_CONVERGING, BURST),
    }

    def solve():
        assert daemon.post("/v1/solve", FOREST).status == 200

    def probe():
        assert daemon.get("/readyz").status == 200

    print(
        f"{'Every worker on':28}{'solve: median':>14}{'worst':>8}{'probe: median':>16}{'worst':>8}"
    )
    for name, load in loads.items():
        with load:
            wait_until(lambda: count_busy_workers(daemon) == workers)
            solves, probes = zip(
                *(
                    (measure_elapsed(solve), measure_elapsed(probe), time.sleep(0.01))[:2]
                    for _ in range(200)
                )
            )
        wait_until(lambda: count_busy_workers(daemon) == 0)
        print(f"{name:28}{statistics.median(solves):14.1f}{max(solves):8.1f}", end="")
        print(f"{statistics.median(probes):16.1f}{max(probes):8.1f}", flush=True)


# ---- Stopping. ----

DELAYS = (0.05, 0.15, 0.4, 0.9)


def measure_disconnect(daemon, path, body, headers, delay):
    """Clock and CPU time until the worker is free, or None if it had finished."""
    with contextlib.closing(daemon.send_request("POST", path, body, headers)):
        time.sleep(delay)
        was_busy, used = count_busy_workers(daemon), daemon.get_cpu_seconds()
    waited = measure_elapsed(
        lambda: wait_until(lambda: daemon.get_metric("mdpd_requests_in_flight") == 0)
    )
    return (waited, (daemon.get_cpu_seconds() - used) * 1e3) if was_busy else None


def measure_overrun(daemon, path, request, limit):
    """How far past its time limit a request ran, or None if it had finished."""
    began = time.monotonic()
    response = daemon.post(path, request | {"time_limit": limit})
    late = time.monotonic() - began - limit
    assert response.status == 200 or response.json["code"] == "not_converged", response.body[:300]
    return late * 1e3 if late > 0 else None


def find_worst(values):
    found = [value for value in values if value is not None]
    return f"{max(found):.0f}" if found else "-"


def list_read_cases(daemon):
    pairs = daemon.post("/v1/validate?include=sparse_model", TANGLE).json["sparse_model"]
    rows = "".join(f"{state},go,{state // 2},1,0.5\n" for state in range(4_000_000))
    table = "state,action,next,probability,reward\n" + rows
    yield "read JSON", "validate", encode_body(pairs), {}
    yield "read CSV", "validate", encode_body(table), {"Content-Type": "text/csv"}
    yield "build a template", "validate", TANGLE, {}


def list_solve_cases(daemon):
    maze = {"model_id": daemon.post("/v1/models", MAZE).json["id"], "at": "0,1", "trace_limit": 0}
    discounted = maze | {"discount": 0.99999}
    for method in (
        "auto",
        "policy_iteration",
        "modified_policy_iteration",
        "value_iteration",
        "gauss_seidel",
    ):
        yield method, "solve", discounted | {"method": method}
    program = TANGLE | {"parameters": TANGLE["parameters"] | {"states": 3000}, "discount": 0.99}
    yield "linear_program", "solve", program | {"method": "linear_program", "at": [0]}
    yield "backward_induction", "solve", maze | {"horizon": 300}
    yield "total", "solve", maze | {"discount": 1}
    yield "average", "solve", maze | {"criterion": "average"}
    yield "learn", "learn", discounted | {"steps": 1e12}
    sampling = {
        "policies": [{"policy": "random"}],
        "start": "600,600",
        "steps": 1e5,
        "episodes": 1e5,
    }
    yield "simulate", "simulate", {"model_id": maze["model_id"], "discount": 0.99999} | sampling


def list_write_cases():
    stock = {"demand": {"poisson": 40}, "unmet_demand": "lost", "max_stock": 1500}
    shop = {"template": "inventory", "parameters": stock | {"holding_cost": 1, "shortage_cost": 9}}
    periods = {"template": "forest", "parameters": {"states": 1000}, "horizon": 20_000}
    yield "write sparse_model", "validate?include=sparse_model", shop, {}
    yield "write periods", "solve", periods | {"discount": 0.9999}, {}
    yield "write gzip", "solve", periods | {"horizon": 3000}, {"Accept-Encoding": "gzip"}


def report_stopping(daemon):
    def print_row(name, task, body, headers, overruns=()):
        stops = [
            measure_disconnect(daemon, f"/v1/{task}", body, headers, delay) for delay in DELAYS
        ]
        waits, used = ([stop[i] for stop in stops if stop] for i in (0, 1))
        print(
            f"{name:28}{find_worst(waits):>14}{find_worst(used):>8}{find_worst(overruns):>16}",
            flush=True,
        )

    print(f"\n{'Worst time to stop':28}{'after hang-up':>14}{'CPU':>8}{'past time_limit':>16}")
    for case in list_read_cases(daemon):
        print_row(*case)
    for name, task, request in list_solve_cases(daemon):
        overruns = [measure_overrun(daemon, f"/v1/{task}", request, limit) for limit in DELAYS]
        print_row(name, task, request, {}, overruns)
    for case in list_write_cases():
        print_row(*case)


PARTS = {"waiting": report_waiting, "stopping": report_stopping}


def main():
    with Daemon("--log-level", "error") as daemon:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](daemon)


if __name__ == "__main__":
    main()
