"""Solving under the total and average criteria: growth with the model, and the named methods.

A cell is timing.solve in seconds. A dash is a run that did not finish within the cap. The last
column is auto's time over that of the best named method, at the second size.
"""

import argparse

import numpy as np
from harness import Daemon
from stored_model import StoredModel
from workloads.model import Model
from workloads.undiscounted import FAMILIES, add_restart

METHODS = "policy_iteration", "modified_policy_iteration", "value_iteration", "gauss_seidel"
CRITERIA = {"total": {"discount": 1}, "average": {"criterion": "average"}}


def check_response(model: Model, response: dict) -> None:
    """Stop unless there is a bound, and the value and the policy satisfy the Bellman equation."""
    value = np.array(response["value"])
    advantage = model.R + model.P @ value - (value + response.get("gain", 0))[model.state]
    chosen = model.action == np.array(response["policy"])[model.state]
    residual = max(advantage.max(), -advantage[chosen].min())
    if response["error_bound"] is None or not residual <= 1e-10 * np.abs(value).max():
        raise SystemExit(f"wrong answer: residual {residual:.3g}, bound {response['error_bound']}")


def measure_model(model: Model, options: dict, compares_methods: bool) -> tuple[float, float]:
    """The seconds for auto and for the best named method. Infinite if unfinished or not run."""
    with Daemon() as daemon:
        stored = StoredModel(daemon, model)
        response = stored.run_task("solve", options)
        if response["status"] == "unfinished":
            return np.inf, np.inf
        check_response(model, response)
        auto, best = response["timing"]["solve"], np.inf
        for method in METHODS if compares_methods else ():
            named = options | {"method": method, "at": [0], "time_limit": 2 * auto}
            best = min(best, stored.measure_seconds("solve", named) or np.inf)
        return auto, best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--cap", type=float, default=50, help="seconds for one run")
    arguments = parser.parse_args()
    titles = ["Family", "Criterion", *(f"{size:,}" for size in arguments.sizes), "auto/best"]
    print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
    for name in arguments.families:
        for criterion, options in CRITERIA.items():
            cells, ratio = [], "under 0.5"
            for index, size in enumerate(arguments.sizes):
                model = FAMILIES[name](size)
                model = add_restart(model) if criterion == "average" else model
                limited = options | {"time_limit": arguments.cap}
                auto, best = measure_model(model, limited, compares_methods=index == 1)
                cells.append(f"{auto:.2g}" if auto < np.inf else "-")
                ratio = f"{auto / best:.2f}" if best < np.inf else ratio
            print("|", " | ".join([name, criterion, *cells, ratio]), "|", flush=True)


if __name__ == "__main__":
    main()
