"""The meaning of a program, from Python's own execution of its text.

Each call of `state`, `decision` or a draw is a branch point. The text runs once for each sequence
of branches, depth first, which is also the order of states and actions.
"""

import ast
import copy
import functools
import math
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

FILENAME = "<program>"
TAIL_PROBABILITY = 1e-14
ERROR_CODES = {
    ZeroDivisionError: "not_finite",
    ValueError: "not_finite",  # a math domain error
    IndexError: "out_of_range",
    KeyError: "out_of_range",
}


class PeriodEnded(Exception):
    """Raised by `terminate` and by a failed `require`."""


class DistributionError(Exception):
    """The argument is the error code."""


@dataclass
class Run:
    """One execution of the text. Amounts are keyed by measure, or None for rewards less costs."""

    state: dict = field(default_factory=dict)
    action: dict = field(default_factory=dict)
    probability: float = 1
    amounts: Counter = field(default_factory=Counter)  # before next_event, if there is one
    rates: Counter = field(default_factory=Counter)
    event_rate: float | None = None
    amounts_after_event: Counter = field(default_factory=Counter)
    terminal_reward: float = 0
    next_state: dict | None = None  # None if the episode ends
    has_branched: bool = False  # at a decision or a draw
    is_excluded: bool = False
    error: tuple[str, int | None] | None = None  # the code and the line


@dataclass
class State:
    variables: dict
    terminal_value: float
    actions: list[list[Run]]  # the runs of each available action; empty in a terminal state


def make_key(value: Any) -> Any:
    """A hashable form of a state or an action, in which nearly equal numbers are equal."""
    if isinstance(value, dict):
        return tuple((name, make_key(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(make_key, value))
    return round(value, 8) if isinstance(value, float) else value


@functools.cache
def tabulate_distribution(family: str, *arguments: float) -> tuple[list[int], list[float]]:
    distribution = getattr(stats, family)
    first = int(distribution.ppf(TAIL_PROBABILITY, *arguments))
    values = list(range(first, int(distribution.isf(TAIL_PROBABILITY, *arguments)) + 1))
    return values, distribution.pmf(values, *arguments).tolist()


@functools.cache
def tabulate_normal(mean: float, sd: float, step: float) -> tuple[list[float], list[float]]:
    radius = sd * stats.norm.isf(TAIL_PROBABILITY)
    indices = np.arange(round((mean - radius) / step), round((mean + radius) / step) + 1)
    distances = abs(indices * step - mean)
    masses = stats.norm.sf(distances - step / 2, 0, sd) - stats.norm.sf(distances + step / 2, 0, sd)
    return (indices * step).tolist(), masses.tolist()


class Builtins:
    """The language's functions for one run. Each public method is one of them."""

    def __init__(self, branches: list[int], pending: list[list[int]]) -> None:
        """Follow `branches`, and beyond them take first options and add the rest to `pending`."""
        self._run = Run()
        self._branches, self._pending, self._depth = branches, pending, 0

    def _branch(self, options: Sequence) -> Any:
        if self._depth == len(self._branches):
            self._pending += [self._branches + [i] for i in range(len(options) - 1, 0, -1)]
            self._branches.append(0)
        self._depth += 1
        return options[self._branches[self._depth - 1]]

    def state(self, values: Sequence) -> Any:
        return self._branch(values)

    def decision(self, values: Sequence) -> Any:
        self._run.has_branched = True
        self.require(len(values) > 0)
        return self._branch(values)

    def require(self, condition: Any) -> None:
        if not condition:
            self._run.is_excluded = True
            raise PeriodEnded

    def terminate(self) -> None:
        raise PeriodEnded

    def measure(self, name: str | None, amount: float) -> None:
        run = self._run
        (run.amounts if run.event_rate is None else run.amounts_after_event)[name] += amount

    def reward(self, amount: float) -> None:
        self.measure(None, amount)

    def cost(self, amount: float) -> None:
        self.measure(None, -amount)

    def measure_rate(self, name: str | None, rate: float) -> None:
        self._run.rates[name] += rate

    def reward_rate(self, rate: float) -> None:
        self.measure_rate(None, rate)

    def cost_rate(self, rate: float) -> None:
        self.measure_rate(None, -rate)

    def terminal_reward(self, amount: float) -> None:
        self._run.terminal_reward += amount

    def terminal_cost(self, amount: float) -> None:
        self.terminal_reward(-amount)

    def choice(self, values: Sequence, probabilities: Sequence[float]) -> Any:
        self._run.has_branched = True
        total = math.fsum(probabilities)
        if min(probabilities) < -1e-12:
            raise DistributionError("negative_probability")
        if abs(total - 1) > 1e-6:
            raise DistributionError("row_sum")
        index = self._branch([i for i, p in enumerate(probabilities) if p > 0])
        self._run.probability *= probabilities[index] / total
        return values[index]

    def uniform(self, values: Sequence) -> Any:
        return self.choice(values, [1 / len(values) for _ in values])

    def bernoulli(self, p: float) -> bool:
        return self.choice([True, False], [p, 1 - p])

    def binomial(self, n: int, p: float) -> int:
        return self.choice(*tabulate_distribution("binom", n, p)) if n and p else 0

    def poisson(self, mean: float) -> int:
        return self.choice(*tabulate_distribution("poisson", mean)) if mean else 0

    def negative_binomial(self, mean: float, variance: float) -> int:
        if variance == mean:
            return self.poisson(mean)
        successes = mean * mean / (variance - mean)
        return self.choice(*tabulate_distribution("nbinom", successes, mean / variance))

    def normal(self, mean: float, sd: float, step: float) -> float:
        return self.choice(*tabulate_normal(mean, sd, step))

    def stochastic_round(self, x: float, grid: Sequence[float]) -> float:
        weights = [np.interp(x, grid, unit_vector) for unit_vector in np.eye(len(grid))]
        return self.choice(grid, weights)

    def next_event(self, values: Sequence, rates: Sequence[float]) -> Any:
        total = self._run.event_rate = math.fsum(rates)
        if total == 0:
            self._run.has_branched = True
            raise PeriodEnded
        return self.choice(values, [rate / total for rate in rates])


BUILTIN_NAMES = [name for name in vars(Builtins) if not name.startswith("_")]
PURE_FUNCTIONS = {
    "clip": lambda x, low, high: max(low, min(x, high)),
    "linspace": lambda low, high, count: np.linspace(low, high, count).tolist(),
} | {name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "exp", "log", "inf")}


def find_calls(tree: ast.AST) -> set[str]:
    return {getattr(node.func, "id", "") for node in ast.walk(tree) if isinstance(node, ast.Call)}


class Program:
    def __init__(self, text: str, parameters: dict, horizon: int | None = None) -> None:
        tree = ast.parse(text)
        is_maximized = find_calls(tree) & {"reward", "reward_rate", "terminal_reward"}
        self.sense = 1 if is_maximized else -1
        self.constants = PURE_FUNCTIONS | {"horizon": horizon}
        self.statements: list[tuple[Any, str | None, str]] = []  # code, declaration kind, name
        for statement in tree.body:
            code = compile(ast.Module([statement], []), FILENAME, "exec")
            kind = min(find_calls(statement) & {"parameter", "state", "decision"}, default=None)
            name = ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
            if kind == "parameter":
                namespace = self.constants | {"parameter": lambda default=None: default}
                exec(code, namespace)
                self.constants[name] = parameters.get(name, namespace[name])
            else:
                self.statements.append((code, kind, name))

    def _execute(self, builtins: Builtins, period: int) -> Run:
        run = builtins._run
        namespace = self.constants | {name: getattr(builtins, name) for name in BUILTIN_NAMES}
        namespace["period"] = period
        try:
            for code, kind, name in self.statements:
                exec(code, namespace)
                if kind:
                    (run.state if kind == "state" else run.action)[name] = copy.deepcopy(
                        namespace[name]
                    )
            run.next_state = {name: namespace[name] for name in run.state}
        except PeriodEnded:
            pass
        except (DistributionError, *ERROR_CODES) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = [frame.lineno for frame in frames if frame.filename == FILENAME][-1]
            run.error = (ERROR_CODES.get(type(error)) or error.args[0], line)
        return run

    def _enumerate_runs(self, period: int) -> Iterator[Run]:
        pending: list[list[int]] = [[]]
        while pending:
            yield self._execute(Builtins(pending.pop(), pending), period)

    def enumerate_states(self, period: int = 0) -> tuple[list[State], list[Run]]:
        """The states in order, and the runs that end in an error."""
        runs_by_state: dict[Any, list[Run]] = {}
        for run in self._enumerate_runs(period):
            if run.has_branched or not run.is_excluded:
                runs_by_state.setdefault(make_key(run.state), []).append(run)
        states, failed_runs = [], []
        for runs in runs_by_state.values():
            first = runs[0]
            if not first.has_branched and first.next_state is None and not first.error:
                states.append(State(first.state, first.amounts[None], []))
                continue
            runs_by_action: dict[Any, list[Run]] = {}
            for run in runs:
                if run.next_state and make_key(run.next_state) not in runs_by_state:
                    run.error = ("out_of_range", None)
                if not run.is_excluded:
                    runs_by_action.setdefault(make_key(run.action), []).append(run)
            if not runs_by_action:
                first.error = ("no_action", None)
            failed_runs += [run for run in runs if run.error]
            states.append(State(first.state, first.terminal_reward, list(runs_by_action.values())))
        return states, failed_runs

    def evaluate_rule(self, rule: dict[str, str], state: State, period: int) -> dict:
        namespace = self.constants | state.variables | {"period": period}
        return {name: eval(expression, namespace) for name, expression in rule.items()}
