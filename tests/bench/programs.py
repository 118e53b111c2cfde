"""Whole requests for programs: small, against matrices built in NumPy, and at scale.

    MDPD=build/mdpd PYTHONPATH=tests/http python3 tests/bench/programs.py [small] [npz] [large]

"small" is the median of 200 requests. "npz" is the best of three, and its baseline builds the same
model with vectorized NumPy, saves it and posts it. "large" is one request to a fresh daemon.
"""

import io
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import Daemon
from scipy import stats

EXAMPLES = Path(__file__).parents[2] / "api/examples/programs"
LIMITS = ("--max-body", "2G")
DISCOUNT = 0.99
TOLERANCE = 1e-4

PIPELINE = """
lead_time = parameter(4)
stock = state(range(60))
due = [state(range(12)) for _ in range(lead_time - 1)]
order = decision(range(12))
left = stock - poisson(6)
cost(left if left > 0 else -9 * left)
stock = min(max(left, 0) + due[0], 59)
due = due[1:] + [order]
"""

QUEUES = """
jobs = [state(range(47)) for _ in range(3)]
served = decision(range(3))
cost(jobs[0] + 2 * jobs[1] + 3 * jobs[2])
event = choice(range(4), [0.1, 0.1, 0.1, 0.7])
for i in range(3):
    jobs[i] = clip(jobs[i] + (event == i) - (event == 3 and served == i), 0, 46)
"""

Arrays = dict[str, Any]


def list_pairs(state_count: int, action_count: int) -> Arrays:
    return {
        "pair_state": np.repeat(np.arange(state_count, dtype=np.int32), action_count),
        "pair_action": np.tile(np.arange(action_count, dtype=np.int32), state_count),
    }


def build_pipeline_arrays() -> Arrays:
    demand = np.arange(34)  # the tail beyond holds less than 1e-14
    pmf = stats.poisson.pmf(demand, 6)
    tails = np.arange(12**3, dtype=np.int32)  # the later deliveries and the order
    lengths, successors, probabilities, costs = [], [], [], []
    for stock in range(60):
        left = stock - demand
        for due in range(12):
            row = np.bincount(np.minimum(np.maximum(left, 0) + due, 59), pmf)
            levels = np.flatnonzero(row).astype(np.int32)
            lengths.append(len(levels))
            successors.append((tails[:, None] + levels * len(tails)).ravel())
            probabilities.append(np.tile(row[levels], len(tails)))
            costs.append(pmf @ np.where(left > 0, left, -9 * left))
    return list_pairs(60 * len(tails), 12) | {
        "R": np.repeat(costs, len(tails)),
        "P_indptr": np.r_[0, np.repeat(lengths, len(tails)).cumsum()].astype(np.int32),
        "P_indices": np.concatenate(successors),
        "P_data": np.concatenate(probabilities),
    }


def build_queue_arrays() -> Arrays:
    jobs = np.indices((47,) * 3, np.int32).reshape(3, -1).T
    states = np.arange(len(jobs), dtype=np.int32)[:, None]
    strides = np.array([47**2, 47, 1], np.int32)
    successors = np.empty((len(jobs), 3, 4), np.int32)
    successors[:, :, :3] = (states + (jobs < 46) * strides)[:, None]
    successors[:, :, 3] = states - (jobs > 0) * strides
    return list_pairs(len(jobs), 3) | {
        "R": np.repeat(jobs @ [1.0, 2.0, 3.0], 3),
        "P_indptr": np.arange(0, successors.size + 1, 4, dtype=np.int32),
        "P_indices": successors.ravel(),
        "P_data": np.tile([0.1, 0.1, 0.1, 0.7], 3 * len(jobs)),
    }


def post_timed(daemon: Daemon, *request: Any) -> tuple[float, dict]:
    start = time.perf_counter()
    response = daemon.post(*request)
    seconds = time.perf_counter() - start
    if response.status != 200:
        raise SystemExit(f"status {response.status}: {response.json['detail']}")
    return seconds, response.json


def post_arrays(daemon: Daemon, build_arrays: Callable[[], Arrays]) -> tuple[float, dict]:
    start = time.perf_counter()
    body = io.BytesIO()
    np.savez(body, **build_arrays())
    path = f"/v1/solve?objective=min&discount={DISCOUNT}&tolerance={TOLERANCE}&at=0"
    _, result = post_timed(daemon, path, body.getvalue(), {"Content-Type": "application/x-npz"})
    return time.perf_counter() - start, result


def measure_small() -> None:
    print(f"{'program':12} {'states':>7} {'request ms':>10} {'compile and solve ms':>20}")
    cases = {
        "storage": {"discount": 0.98},
        "queueing": {"criterion": "average"},
        "revenue": {"horizon": 12},
        "maintenance": {"discount": 0.99, "parameters": {"pump_count": 2}},
    }
    with Daemon() as daemon:
        for name, options in cases.items():
            request = {"program": (EXAMPLES / f"{name}.py").read_text(), "at": []} | options
            runs = [post_timed(daemon, "/v1/solve", request) for _ in range(200)]
            whole = statistics.median(seconds for seconds, _ in runs)
            inside = statistics.median(r["timing"]["read"] + r["timing"]["solve"] for _, r in runs)
            states = runs[0][1]["model"]["states"]
            print(f"{name:12} {states:7} {1e3 * whole:10.2f} {1e3 * inside:20.2f}")


def measure_against_npz() -> None:
    print(f"{'program':12} {'states':>7} {'program s':>10} {'npz s':>7} {'ratio':>6}")
    cases = (
        ("pipeline", PIPELINE, {"stock": 0, "due": [0] * 3}, build_pipeline_arrays),
        ("queues", QUEUES, {"jobs": [0] * 3}, build_queue_arrays),
    )
    for name, text, origin, build_arrays in cases:
        request = {"program": text, "discount": DISCOUNT, "tolerance": TOLERANCE, "at": [origin]}
        with Daemon(*LIMITS) as daemon:
            runs = [post_timed(daemon, "/v1/solve", request) for _ in range(3)]
            baselines = [post_arrays(daemon, build_arrays) for _ in range(3)]
        result = runs[0][1]
        if abs(result["value"][0] - baselines[0][1]["value"][0]) > 2 * TOLERANCE:
            raise SystemExit(f"{name}: the program and the matrices have different values")
        seconds, baseline = (min(run[0] for run in side) for side in (runs, baselines))
        states = result["model"]["states"]
        print(f"{name:12} {states:7} {seconds:10.3f} {baseline:7.3f} {baseline / seconds:6.1f}")


def measure_large() -> None:
    print(f"{'states':>9} {'form':>8} {'build s':>8} {'solve s':>8} {'iterations':>10} bytes/state")
    for lead_time in (4, 5):
        request = {"program": PIPELINE, "parameters": {"lead_time": lead_time}, "at": []}
        with Daemon() as daemon:
            options = {"discount": DISCOUNT, "tolerance": TOLERANCE}
            _, result = post_timed(daemon, "/v1/solve", request | options)
            peak = daemon.get_memory_bytes("VmHWM")
        model, timing = result["model"], result["timing"]
        print(f"{model['states']:9} {model['representation']:>8} {timing['read']:8.2f}", end="")
        print(f" {timing['solve']:8.2f} {result['iterations']:10} {peak / model['states']:11.0f}")


def main() -> None:
    tables = {"small": measure_small, "npz": measure_against_npz, "large": measure_large}
    for name in sys.argv[1:] or tables:
        tables[name]()
        print()


if __name__ == "__main__":
    main()
