"""Steps a second of simulation, beside QuantEcon's MarkovChain.simulate, and of learning.

    MDPD=build/mdpd PYTHONPATH=tests/http python tests/bench/sampling.py

mdpd's time is the response's timing.solve, which includes the returns, their quantiles and their
exact expectation. QuantEcon only draws the states. Its chain is made beforehand; the first column
of its times includes the tables that its first simulation builds, and the second reuses them.
"""

import time
from typing import Any

import numpy as np
from harness import Daemon
from quantecon import MarkovChain
from scipy import sparse

ROUNDS = 3
MODELS = [(10, 10), (1000, 1000), (100_000, 5)]  # states, and successors of each
SHAPES = [(1000, 100), (20_000, 200), (1, 1_000_000)]  # episodes, and their steps
LEARNING_STEPS = 3_000_000

Request = dict[str, Any]


def run_task(daemon: Daemon, task: str, request: Request) -> dict:
    response = daemon.post(f"/v1/{task}", request)
    if response.status != 200:
        raise SystemExit(f"{task} gave {response.body[:300]!r}")
    return response.json


def time_mdpd(daemon: Daemon, task: str, request: Request) -> float:
    return min(run_task(daemon, task, request)["timing"]["solve"] for _ in range(ROUNDS))


def get_transition_matrix(daemon: Daemon, model: Request, dense: bool) -> Any:
    """The matrix of the model's first action."""
    read = run_task(daemon, "validate", model | {"include": ["sparse_model"]})["sparse_model"]
    pairs = sparse.csr_matrix((read["P_data"], read["P_indices"], read["P_indptr"]))
    moves = pairs[np.array(read["pair_action"]) == 0]
    return moves.toarray() if dense else moves


def time_quantecon(chain: MarkovChain, episodes: int, steps: int) -> float:
    generator = np.random.default_rng(0)
    start = time.perf_counter()
    chain.simulate(steps + 1, init=0, num_reps=episodes, random_state=generator)
    return time.perf_counter() - start


def print_row(states: int, what: str, steps: int, *times: float) -> None:
    rates = "".join(f"{steps / 1e6 / seconds:11.1f}" for seconds in times)
    print(f"{states:7} {what:24}{rates}", flush=True)


def measure_model(daemon: Daemon, states: int, successors: int) -> None:
    parameters = {"states": states, "actions": 2, "successors": successors}
    model = {"template": "random", "parameters": parameters, "discount": 0.9999}
    policy = {"policy": [0] * states}
    moves = get_transition_matrix(daemon, model, dense=states == successors)
    time_quantecon(MarkovChain(moves), 1, 1)  # compiles its kernels
    for episodes, steps in SHAPES:
        request = model | {"policies": [policy], "start": 0, "episodes": episodes, "steps": steps}
        own = time_mdpd(daemon, "simulate", request)
        chain = MarkovChain(moves)
        first, *again = (time_quantecon(chain, episodes, steps) for _ in range(ROUNDS))
        print_row(
            states, f"simulate {episodes} x {steps}", episodes * steps, own, first, min(again)
        )
    learning = model | {"steps": LEARNING_STEPS, "at": [0]}
    print_row(states, "learn", LEARNING_STEPS, time_mdpd(daemon, "learn", learning))
    td0 = learning | policy | {"method": "td0"}
    print_row(states, "td0", LEARNING_STEPS, time_mdpd(daemon, "evaluate", td0))


def main() -> None:
    print(f"{'states':>7} {'million steps a second':24}{'mdpd':>11}{'QuantEcon':>11}{'again':>11}")
    with Daemon() as daemon:
        for states, successors in MODELS:
            measure_model(daemon, states, successors)


if __name__ == "__main__":
    main()
