"""Random programs mean the same to mdpd as to Python. MDPD_TEST_EFFORT multiplies their number."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from harness import DaemonTest

from programs.generator import ProgramGenerator, RandomProgram
from programs.oracle import Program, Run, State, make_key

SEEDS = range(60 * int(os.environ.get("MDPD_TEST_EFFORT", 1)))
if "MDPD_TEST_SEED" in os.environ:
    SEEDS = range(int(os.environ["MDPD_TEST_SEED"]), int(os.environ["MDPD_TEST_SEED"]) + 1)
DISCOUNT = 0.8
EPISODES = 2000


@dataclass
class Model:
    """A program's explicit model, in which values are rewards less costs."""

    periods: list[list[State]]
    indices: dict

    def get_next_value(self, run: Run, value: Sequence[float]) -> float:
        return 0 if run.next_state is None else value[self.indices[make_key(run.next_state)]]

    def compute_q(self, runs: list[Run], value: Sequence[float]) -> float:
        def compute_return(run: Run) -> float:
            next_value = self.get_next_value(run, value)
            if run.event_rate is None:
                return run.amounts[None] + DISCOUNT * next_value
            after_event = run.event_rate * (run.amounts_after_event[None] + next_value)
            total_rate = run.event_rate - math.log(DISCOUNT)
            return run.amounts[None] + (run.rates[None] + after_event) / total_rate

        return sum(run.probability * compute_return(run) for run in runs)

    def back_up(self, states: list[State], value: Sequence[float]) -> list[float]:
        return [
            max(
                (self.compute_q(runs, value) for runs in state.actions),
                default=state.terminal_value,
            )
            for state in states
        ]

    def compute_second_period_value(self) -> list[float]:
        value = [state.terminal_value for state in self.periods[0]]
        for states in reversed(self.periods[1:]):
            value = self.back_up(states, value)
        return value

    def compute_occupancy(self) -> np.ndarray:
        """Discounted visits from a uniform start, if each state has at most one action."""
        states = self.periods[0]
        transitions = np.zeros((len(states), len(states)))
        for index, state in enumerate(states):
            for run in state.actions[0] if state.actions else []:
                if run.next_state:
                    transitions[index, self.indices[make_key(run.next_state)]] += run.probability
        return np.linalg.solve(np.eye(len(states)) - DISCOUNT * transitions.T, np.ones(len(states)))


def flatten_variable(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from flatten_variable(f"{name}[{index}]", item)
    else:
        yield name, make_key(value)


class RandomPrograms(DaemonTest):
    case: RandomProgram
    program: Program

    def post(self, task: str, **options: object) -> dict:
        request = {"program": self.case.text, "parameters": self.case.parameters} | options
        if "criterion" not in options:
            request |= {"discount": DISCOUNT, "horizon": self.case.horizon}
        request = {name: value for name, value in request.items() if value is not None}
        return self.daemon.post(f"/v1/{task}", request).json

    def post_valid(self, task: str, **options: object) -> dict:
        response = self.post(task, **options)
        self.assertNotIn("code", response, response.get("detail"))
        return response

    def assert_close(self, actual: Sequence[float], expected: Sequence[float]) -> None:
        """`actual` is in the program's sign."""
        tolerance = 1e-7 * max(1, *map(abs, expected))
        np.testing.assert_allclose(self.program.sense * np.array(actual), expected, 0, tolerance)

    def check_error(self, failed_runs: list[Run]) -> None:
        """Any one of the program's errors may be reported."""
        response = self.post("solve")
        self.assertIn("code", response, f"expected {failed_runs[0]}")
        error = response["errors"][0]
        matches = [
            run
            for run in failed_runs
            if run.error in ((error["code"], error["line"]), (error["code"], None))
            and make_key(error.get("state", run.state)) == make_key(run.state)
            and error.get("action", {}).items() <= run.action.items()
        ]
        self.assertTrue(matches, f"got {error}, expected for example {failed_runs[0]}")

    def check_bellman_equation(self, model: Model, response: dict) -> list[float]:
        """Return the value after the first period."""
        if self.case.horizon:
            next_value = model.compute_second_period_value()
        else:
            next_value = [self.program.sense * value for value in response["value"]]
        self.assertEqual(response["status"], "converged")
        self.assert_close(response["value"], model.back_up(model.periods[0], next_value))
        return next_value

    def check_solve(self, model: Model) -> None:
        states = model.periods[0]
        response = self.post_valid("solve", include=["q"])
        self.assertEqual(make_key(response["states"]), make_key([s.variables for s in states]))
        next_value = self.check_bellman_equation(model, response)
        for state, entries, chosen in zip(states, response["q"], response["policy"], strict=True):
            if not state.actions:
                self.assertIsNone(chosen)
                continue
            actions = make_key([runs[0].action for runs in state.actions])
            self.assertEqual(
                make_key([entry["action"] for entry in entries]), actions, state.variables
            )
            q = [model.compute_q(runs, next_value) for runs in state.actions]
            self.assert_close([entry["q"] for entry in entries], q)
            self.assert_close([entries[actions.index(make_key(chosen))]["q"]], [max(q)])

    def restrict_to_rule(self, model: Model) -> Model | None:
        """The model with only the rule's actions, or None if one is unavailable."""
        periods: list[list[State]] = [[] for _ in model.periods]
        for period, states in enumerate(model.periods):
            for state in states:
                action = make_key(self.program.evaluate_rule(self.case.rule, state, period))
                actions = [runs for runs in state.actions if make_key(runs[0].action) == action]
                if state.actions and not actions:
                    return None
                periods[period].append(State(state.variables, state.terminal_value, actions))
        return Model(periods, model.indices)

    def check_simulation(self, model: Model) -> None:
        """One step of the rule has the mean and the variance of the amounts actually paid."""
        state = max(model.periods[0], key=lambda state: sum(map(len, state.actions)))
        if not state.actions:
            return
        is_final = [not s.actions or self.case.horizon == 1 for s in model.periods[0]]
        final_value = [s.terminal_value * final for s, final in zip(model.periods[0], is_final)]
        runs = state.actions[0]
        returns = np.array([model.compute_q([run], final_value) / run.probability for run in runs])
        probabilities = [run.probability for run in runs]
        mean = returns @ probabilities
        deviation = math.sqrt((returns - mean) ** 2 @ probabilities)
        policies = [{"name": "rule", "policy": self.case.rule}]
        result = self.post_valid(
            "simulate", policies=policies, start=state.variables, steps=1, episodes=EPISODES
        )["results"][0]
        self.assert_close([result["expected"]], [mean])
        slack = (
            np.ptp(returns) + 1e-6
        ) / EPISODES  # for rare outcomes, as in Bernstein's inequality
        mean_tolerance = 6 * deviation / math.sqrt(EPISODES) + 12 * slack
        self.assertAlmostEqual(self.program.sense * result["mean"], mean, delta=mean_tolerance)
        self.assertAlmostEqual(
            result["std_error"], deviation / math.sqrt(EPISODES), delta=4 * slack
        )

    def check_marginals(self, model: Model) -> None:
        visits: dict[str, Counter] = defaultdict(Counter)
        for state, count in zip(model.periods[0], model.compute_occupancy()):
            action = state.actions[0][0].action if state.actions else {}
            for variable in (state.variables | action).items():
                for name, value in flatten_variable(*variable):
                    visits[name][value] += count
        response = self.post_valid("evaluate", policy=self.case.rule, include=["marginals"])
        self.assertEqual(response["marginals"].keys(), visits.keys())
        for name, marginal in response["marginals"].items():
            counts = [visits[name][make_key(value)] for value in marginal["values"]]
            np.testing.assert_allclose(
                marginal["shares"], np.divide(counts, visits[name].total()), atol=1e-8
            )

    def check_rule(self, model: Model) -> None:
        restricted = self.restrict_to_rule(model)
        if restricted is None:
            self.assertEqual(self.post("evaluate", policy=self.case.rule)["code"], "invalid_field")
            return
        self.check_bellman_equation(restricted, self.post_valid("evaluate", policy=self.case.rule))
        if not self.case.is_continuous:
            self.check_simulation(restricted)
        if not self.case.is_continuous and not self.case.horizon:
            self.check_marginals(restricted)

    def check_average_in_continuous_time(self, model: Model) -> None:
        """The gain and the bias satisfy the semi-Markov equations of the returned policy."""
        response = self.post_valid("solve", criterion="average")
        gain, bias = (self.program.sense * np.array(response[name]) for name in ("gain", "value"))
        tolerance = 1e-6 * max(1, *abs(gain), *abs(bias))
        for index, state in enumerate(model.periods[0]):
            chosen = make_key(response["policy"][index])
            for runs in (runs for runs in state.actions if make_key(runs[0].action) == chosen):
                jump = sum(
                    run.probability
                    * (run.amounts_after_event[None] + model.get_next_value(run, bias))
                    for run in runs
                )
                rate = (runs[0].event_rate or 0) * (runs[0].amounts[None] + jump - bias[index])
                self.assertAlmostEqual(gain[index], runs[0].rates[None] + rate, delta=tolerance)

    def check_program(self) -> None:
        self.program = Program(self.case.text, self.case.parameters, self.case.horizon)
        enumerations = [self.program.enumerate_states(t) for t in range(self.case.horizon or 1)]
        if failed_runs := [run for _, runs in enumerations for run in runs]:
            self.check_error(failed_runs)
            return
        periods = [states for states, _ in enumerations]
        model = Model(periods, {make_key(s.variables): i for i, s in enumerate(periods[0])})
        self.check_solve(model)
        if self.case.rule and any(state.actions for state in periods[0]):
            self.check_rule(model)
        if self.case.is_continuous:
            self.check_average_in_continuous_time(model)

    def test_mdpd_agrees_with_python(self) -> None:
        for seed in SEEDS:
            self.case = ProgramGenerator(seed).generate_program()
            with self.subTest(MDPD_TEST_SEED=seed):
                try:
                    self.check_program()
                except AssertionError as error:
                    error.add_note(f"parameters: {self.case.parameters}, rule: {self.case.rule}")
                    error.add_note(f"horizon: {self.case.horizon}, program:\n{self.case.text}")
                    raise
