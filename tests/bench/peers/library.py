"""Time QuantEcon on a model, once it is built and its kernels are compiled."""

import functools
import multiprocessing
import time
import warnings
from collections.abc import Callable
from typing import Any

from quantecon.markov import DiscreteDP
from workloads.model import Model

METHODS = {"mpi/20": ("mpi", 20), "mpi/100": ("mpi", 100), "pi": ("pi", 0), "vi": ("vi", 0)}


def build_discrete_dp(model: Model) -> DiscreteDP:
    if model.is_dense:
        fields = model.get_fields()
        dp = DiscreteDP(fields["R"], fields["P"], model.discount)
    else:
        dp = DiscreteDP(model.R, model.P, model.discount, model.state, model.action)
    dp.solve("mpi", max_iter=1, k=1)
    return dp


def time_repeatedly(call: Callable[[], Any], right: Callable[[Any], bool], pipe) -> None:
    """At least three runs, unless they are slow, and more while they are very quick."""
    warnings.simplefilter("ignore")
    spent = 0.0
    while spent < 3:
        pipe.send("ready")
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        pipe.send(seconds if right(result) else None)
        spent += max(seconds, min(1, 100 * seconds), 0.03)


def measure_best_time(
    call: Callable[[], Any], cap: float, right=lambda result: True
) -> float | None:
    """None if the result is wrong or takes over `cap`. A child runs it, so that it can be ended."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(
        target=time_repeatedly, args=(call, right, theirs)
    )
    child.start()
    theirs.close()
    times = []
    try:
        while ours.recv() and ours.poll(cap) and (seconds := ours.recv()) is not None:
            times.append(seconds)
    except EOFError:
        pass
    child.kill()
    child.join()
    return min(times, default=None)


def measure_solve_time(dp: DiscreteDP, model: Model, method: str, cap: float) -> float | None:
    name, sweeps = METHODS[method]
    solve = functools.partial(dp.solve, name, epsilon=model.tolerance, max_iter=10**7, k=sweeps)
    return measure_best_time(
        solve, cap, lambda found: model.compute_error_bound(found.v) <= 2 * model.tolerance
    )


def find_fastest_method(model: Model, cap: float = 30) -> tuple[float, str]:
    """The best method's seconds and name. Those that fall well behind it are cut short."""
    dp, best = build_discrete_dp(model), (cap, "")
    for method in METHODS:
        if seconds := measure_solve_time(dp, model, method, min(cap, 1.5 * best[0] + 0.2)):
            best = min(best, (seconds, method))
    return best
