"""Each named method, backward induction and evaluation, beside its counterpart in QuantEcon.

A cell is mdpd's timing.solve and then QuantEcon's time, in milliseconds. A dash is a run that did
not finish within the cap. The last column is auto's time over that of mdpd's best named method.
"""

import argparse
import functools

import numpy as np
from harness import Daemon
from peers import library
from quantecon.markov import backward_induction
from stored_model import StoredModel
from workloads import FAMILIES, expand_family_names
from workloads.model import Model

HORIZON = 20
COUNTERPARTS = {
    "policy_iteration": "pi",
    "modified_policy_iteration": "mpi/20",
    "value_iteration": "vi",
    "gauss_seidel": None,
}


def format_cell(*times: float | None) -> str:
    return " / ".join(f"{float(f'{1e3 * each:.2g}'):g}" if each else "-" for each in times)


def measure_family(stored: StoredModel, model: Model, cap: float) -> list[str]:
    dp = library.build_discrete_dp(model)
    goal = stored.goal | {"time_limit": cap, "at": [0]}
    auto = stored.measure_seconds("solve", goal) or cap
    cells, best = [format_cell(auto)], cap
    for method, counterpart in COUNTERPARTS.items():
        ours = stored.measure_seconds("solve", goal | {"method": method})
        theirs = [library.measure_solve_time(dp, model, counterpart, cap)] if counterpart else []
        cells.append(format_cell(ours, *theirs))
        best = min(best, ours or cap)
    ours = stored.measure_seconds("solve", goal | {"horizon": HORIZON})
    cells.append(
        format_cell(ours, library.measure_best_time(lambda: backward_induction(dp, HORIZON), cap))
    )
    policy = np.array(stored.run_task("solve", stored.goal)["policy"])
    ours = stored.measure_seconds("evaluate", goal | {"policy": policy})
    cells.append(
        format_cell(
            ours, library.measure_best_time(functools.partial(dp.evaluate_policy, policy), cap)
        )
    )
    return [*cells, f"{auto / best:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--cap", type=float, default=3, help="seconds for one run")
    arguments = parser.parse_args()
    titles = "Family States auto PI MPI VI GS Horizon Evaluate auto/best".split()
    print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
    for name in expand_family_names(arguments.families):
        model = FAMILIES[name](arguments.scale)
        with Daemon() as daemon:
            cells = measure_family(StoredModel(daemon, model), model, arguments.cap)
        print("|", " | ".join([name, str(model.states), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
