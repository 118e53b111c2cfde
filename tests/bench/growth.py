"""What an iteration costs on ten times the model, and what several solves at once cost."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import Daemon
from stored_model import StoredModel
from workloads import FAMILIES

NAMES = "garnet", "grid", "queue", "maintenance"
SWEEPS = 30
AT_ONCE = 6


def measure_iteration_cost(name: str, scale: float) -> tuple[int, float, float, int]:
    """Transitions, seconds for an iteration of auto and for one of value iteration, and bytes."""
    model = FAMILIES[name](scale)
    with Daemon() as daemon:
        idle = daemon.get_memory_bytes()
        stored = StoredModel(daemon, model)
        goal = stored.goal | {"at": [0], "allow_partial": True}
        costs = []
        for options in goal, goal | {"method": "value_iteration", "max_iterations": SWEEPS}:
            responses = [stored.run_task("solve", options) for _ in range(3)]
            costs.append(min(each["timing"]["solve"] / each["iterations"] for each in responses))
        return model.P.nnz, costs[0], costs[1], daemon.get_memory_bytes("VmHWM") - idle


def measure_concurrency_ratio(name: str) -> float:
    """The time for several solves at once, over that for the same solves in turn."""
    with Daemon() as daemon, ThreadPoolExecutor(AT_ONCE) as pool:
        stored = StoredModel(daemon, FAMILIES[name]())
        alone = stored.run_task("solve", stored.goal)
        for response in pool.map(stored.run_task, ["solve"] * AT_ONCE, [stored.goal] * AT_ONCE):
            if (response["value"], response["policy"]) != (alone["value"], alone["policy"]):
                raise SystemExit(f"{name} gives other bits in company")
        times = []
        for each in map, pool.map:
            start = time.perf_counter()
            list(each(stored.run_task, ["solve"] * AT_ONCE, [stored.goal | {"at": [0]}] * AT_ONCE))
            times.append(time.perf_counter() - start)
    return times[1] / times[0]


def main() -> None:
    titles = ["Family", "Transitions", "auto", "Value iteration", "Memory", f"{AT_ONCE} at once"]
    print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
    for name in NAMES:
        factors = [
            b / a
            for a, b in zip(measure_iteration_cost(name, 0.2), measure_iteration_cost(name, 2))
        ]
        cells = [
            name,
            *(f"{factor:.1f}x" for factor in factors),
            f"{measure_concurrency_ratio(name):.2f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
