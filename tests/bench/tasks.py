"""Every criterion and task on a large model, and on one a tenth of its size.

The model is the grid family, which has a goal, so that every criterion applies. "solve" is the
response's timing.solve. "HTTP" and "command" are whole runs from JSON, with the whole response.
"Peak" is the most memory that a fresh daemon used, less what it used when idle.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Daemon, run_mdpd
from workloads import FAMILIES
from workloads.model import Model, encode_json

SCALES = 0.112, 1.12  # 10,000 and 100,489 states
DISCOUNTED = {"discount": 0.999}


def list_calls(states: int) -> dict[str, tuple[str, dict]]:
    policy = {"policy": np.zeros(states, int)}
    mixed = {"policy_probabilities": np.full((states, 4), 0.25)}
    extras = ["q", "optimal_actions", "policy_chain", "condition", "occupancy"]
    rivals = {"policies": [{"policy": "optimal"}, {"policy": "random"}], "start": 0}
    steps = {"steps": 1_000_000}
    return {
        "validate": ("validate", {}),
        "solve, discounted": ("solve", DISCOUNTED),
        "the same, with five extras": ("solve", DISCOUNTED | {"include": extras}),
        "solve, total": ("solve", {"discount": 1}),
        "solve, average": ("solve", {"criterion": "average"}),
        "solve, 50 periods": ("solve", {"horizon": 50}),
        "evaluate, discounted": ("evaluate", DISCOUNTED | policy),
        "evaluate at random, total": ("evaluate", {"discount": 1} | mixed),
        "evaluate at random, average": ("evaluate", {"criterion": "average"} | mixed),
        "evaluate, 50 periods": ("evaluate", {"horizon": 50} | policy),
        "td0, a million steps": ("evaluate", DISCOUNTED | policy | steps | {"method": "td0"}),
        "verify": ("verify", DISCOUNTED | {"value": np.zeros(states)}),
        "simulate two policies": ("simulate", DISCOUNTED | rivals),
        "learn, a million steps": ("learn", DISCOUNTED | steps),
    }


def measure_call(model: Model, task: str, options: dict) -> list[str]:
    body = encode_json(model.get_fields() | options)
    with Daemon() as daemon:
        idle, start = daemon.get_memory_bytes(), time.perf_counter()
        response = daemon.post(f"/v1/{task}", body)
        whole, peak = time.perf_counter() - start, daemon.get_memory_bytes("VmHWM") - idle
    if response.status != 200:
        raise SystemExit(f"{task} gave {response.body[:300]!r}")
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "request.json"
        file.write_bytes(body)
        start = time.perf_counter()
        run_mdpd(task, file).check_returncode()
        command = time.perf_counter() - start
    times = response.json["timing"]["solve"], whole, command
    return [*(f"{seconds:.3f}" for seconds in times), f"{peak / 1e6:.0f}"]


def main() -> None:
    small, large = (FAMILIES["grid"](scale) for scale in SCALES)
    print(f"{small.states} / {large.states} states")
    print("| Call | Solve, s | HTTP, s | Command, s | Peak, MB |\n" + "| --- " * 5 + "|")
    for name in list_calls(1):
        both = [measure_call(model, *list_calls(model.states)[name]) for model in (small, large)]
        print("|", " | ".join([name, *map(" / ".join, zip(*both))]), "|", flush=True)


if __name__ == "__main__":
    main()
