"""The responses of evaluate, verify, simulate and learn, against arithmetic done here."""

import numpy as np

from contract import (
    MACHINE,
    MACHINE_POLICY,
    MACHINE_VALUE,
    UNDISCOUNTED,
    ContractTest,
    get_policy_chain,
    compute_q,
    compute_value,
    omit_fields,
)

RULE = ["repair", "repair", "run", "run"]
PLAN = [["run"] * 4, RULE, MACHINE_POLICY]


def compute_plan_value(plan, discount):
    value = np.zeros(4)
    for P, R in map(get_policy_chain, reversed(plan)):
        value = R + discount * P @ value
    return value


class Evaluate(ContractTest):
    def test_every_exact_method(self):
        exact = compute_value(RULE)
        q = compute_q(exact)
        for method in ("auto", "direct", "iterative", "in_place"):
            response = self.run_task("evaluate", MACHINE, policy=RULE, method=method, include=["q"])
            self.assert_close(response["value"], exact)
            self.assert_close(response["q"], q)
            self.assert_close(response["improvement"], q.max(1) - exact)
            self.assertEqual(
                response["improved_policy"], [MACHINE["actions"][a] for a in q.argmax(1)]
            )

    def test_a_tie_keeps_the_given_action(self):
        response = self.run_task("evaluate", MACHINE, R=[[1, 1]] * 4, policy=RULE)
        self.assertEqual((response["improved_policy"], response["improvement"]), (RULE, [0] * 4))

    def test_a_stochastic_policy(self):
        P, R = np.mean(MACHINE["P"], 0), np.mean(MACHINE["R"], 1)
        response = self.run_task("evaluate", MACHINE, policy_probabilities=[[0.5, 0.5]] * 4)
        self.assert_close(response["value"], np.linalg.solve(np.eye(4) - 0.95 * P, R))

    def test_theta_stops_sweeps_and_the_bound_covers_the_error(self):
        response = self.run_task("evaluate", MACHINE, policy=RULE, method="in_place", theta=0.1)
        changes = [entry["value_change"] for entry in response["trace"]]
        self.assertTrue(changes[-1] <= 0.1 < changes[-2])
        self.assertEqual(response["status"], "converged")
        self.assertLessEqual(
            abs(response["value"] - compute_value(RULE)).max(), response["error_bound"]
        )

    def test_td0_runs_its_steps_and_is_a_200(self):
        response = self.run_task("evaluate", MACHINE, policy=RULE, method="td0", steps=500, seed=3)
        self.assertEqual((response["status"], response["method"]), ("iteration_limit", "td0"))
        self.assertLessEqual(
            abs(response["value"] - compute_value(RULE)).max(), response["error_bound"]
        )

    def test_unfinished_sweeps_are_no_200(self):
        request = MACHINE | {"policy": RULE, "method": "iterative", "max_iterations": 2}
        self.assertEqual(
            self.expect_error("not_converged", "evaluate", request)["partial"]["iterations"], 2
        )

    def test_policies_under_a_horizon(self):
        probabilities = [[[name == "repair", name == "run"] for name in row] for row in PLAN]
        for given, plan in (
            ({"policy": RULE}, [RULE] * 3),
            ({"policy": PLAN}, PLAN),
            ({"policy_probabilities": np.array(probabilities, float).tolist()}, PLAN),
        ):
            response = self.run_task("evaluate", MACHINE | given, horizon=3)
            self.assert_close(response["value_by_period"][0], compute_plan_value(plan, 0.95))

    def test_the_average_and_total_criteria(self):
        response = self.run_task("evaluate", UNDISCOUNTED, policy=["run"] * 4, criterion="average")
        self.assert_close(response["gain"], [-5] * 4)
        total = MACHINE | {"discount": 1, "policy": ["run", "run", "run", None]}
        self.assert_close(
            self.run_task("evaluate", total, terminal_states=["broken"], terminal_value={})[
                "value"
            ],
            [8, 3, 0, 0],
        )
        self.expect_error("unbounded_value", "evaluate", total, policy=["run"] * 4)


class Verify(ContractTest):
    def test_one_backup(self):
        value = np.array([9, 5, 1, -20])
        q = compute_q(value)
        change = q.max(1) - value
        response = self.run_task("verify", MACHINE, value=value.tolist(), policy=["run"] * 4)
        self.assert_close(response["backup"], q.max(1))
        self.assert_close(
            [response["residual"], response["span"]], [abs(change).max(), np.ptp(change)]
        )
        self.assert_close(response["policy_residual"], abs(q[:, 1] - value).max())
        self.assertEqual(response["greedy_policy"], [MACHINE["actions"][a] for a in q.argmax(1)])
        self.assertLessEqual(abs(value - MACHINE_VALUE).max(), response["error_bound"])

    def test_what_cannot_be_known_is_null(self):
        response = self.run_task("verify", MACHINE, value=[0] * 4, discount=1)
        self.assertEqual((response["error_bound"], response["policy_residual"]), (None, None))


class Simulate(ContractTest):
    request = MACHINE | {
        "start": "worn",
        "policies": [
            {"name": "best", "policy": "optimal"},
            {"name": "same", "policy": MACHINE_POLICY},
            {"policy": RULE},
            {"policy": "random"},
            {"name": "coin", "policy_probabilities": [[0.5, 0.5]] * 4},
        ],
    }

    def test_a_comparison(self):
        response = self.run_task("simulate", self.request)
        self.assertEqual(
            (response["steps"], response["episodes"], response["seed"]), (100, 1000, 0)
        )
        best, same, rule, random, coin = response["results"]
        self.assertEqual(
            (best["name"], rule["name"], random["name"]), ("best", "policy 3", "random")
        )
        self.assertEqual((same["difference"], same["difference_std_error"]), (0, 0))
        self.assert_close(rule["expected"], compute_plan_value([RULE] * 100, 0.95)[1])
        self.assert_close(rule["difference"], rule["mean"] - best["mean"])
        self.assert_close(random["expected"], coin["expected"])
        for result in response["results"]:
            self.assertLess(abs(result["mean"] - result["expected"]), 5 * result["std_error"])
            self.assertEqual(
                list(result["quantiles"].values()), sorted(result["quantiles"].values())
            )
        self.assertEqual(
            best["path"][0], {"state": "worn", "action": "run", "reward": 3, "next": "old"}
        )

    def test_the_seed_decides_the_sample(self):
        one, same, other = (
            self.run_task("simulate", self.request, seed=s)["results"] for s in (1, 1, 2)
        )
        self.assertEqual(one, same)
        self.assertNotEqual(one[0]["mean"], other[0]["mean"])

    def test_a_horizon_and_a_start_distribution(self):
        start = np.array([0.1, 0.2, 0.3, 0.4])
        policies = [{"policy": "optimal"}, {"policy": PLAN}]
        request = UNDISCOUNTED | {"horizon": 3}
        response = self.run_task(
            "simulate", request, policies=policies, start_distribution=list(start)
        )
        values = (self.run_task("solve", request)["value"], compute_plan_value(PLAN, 1))
        self.assert_close([result["expected"] for result in response["results"]], values @ start)
        self.assertEqual(response["steps"], 3)

    def test_an_optimal_policy_that_was_not_found_is_not_simulated(self):
        self.expect_error(
            "not_converged", "simulate", self.request, method="value_iteration", max_iterations=1
        )
        self.expect_error("unbounded_value", "simulate", self.request, discount=1)

    def test_a_time_limit(self):
        problem = self.expect_error(
            "not_converged", "simulate", self.request, steps=1e12, time_limit=0.02
        )
        self.assertIn("time_limit", problem["detail"])

    def test_invalid_entries_are_rejected(self):
        for code, entry, pointer in (
            ("invalid_field", {"policy": "best"}, "/policies/0/policy"),
            ("unknown_field", {"label": "a", "policy": "random"}, "/policies/0/label"),
            ("missing_field", {"name": "a"}, "/policies/0/policy"),
        ):
            problem = self.expect_error(code, "simulate", self.request, policies=[entry])
            self.assertEqual(problem["errors"][0]["pointer"], pointer)


class Learn(ContractTest):
    request = MACHINE | {"discount": 0.5}

    def test_the_bound_covers_the_learning_error(self):
        exact = np.array(self.run_task("solve", self.request)["value"])
        errors = []
        for steps in (10, 200_000):
            response = self.run_task("learn", self.request, steps=steps)
            self.assertEqual(
                (response["status"], response["method"]), ("iteration_limit", "q_learning")
            )
            self.assert_close(response["value"], np.max(response["q"], 1))
            errors.append(abs(response["value"] - exact).max())
            self.assertLessEqual(errors[-1], response["error_bound"])
        self.assertTrue(errors[0] > 0.5 and errors[1] < 0.1, errors)

    def test_each_option_has_an_effect(self):
        changes = ({}, {"seed": 1}, {"exploration": 1}, {"learning_rate": 0.5})
        tables = {str(self.run_task("learn", self.request | c, steps=300)["q"]) for c in changes}
        self.assertEqual(len(tables), len(changes))

    def test_running_out_of_time_is_no_200(self):
        request = self.request | {"steps": 1e15, "time_limit": 0.02}
        self.assertEqual(
            self.expect_error("not_converged", "learn", request)["partial"]["status"], "time_limit"
        )
        self.assertEqual(
            self.run_task("learn", request, allow_partial=True)["status"], "time_limit"
        )

    def test_periods_are_rejected(self):
        self.expect_error(
            "invalid_field", "learn", {"stages": [omit_fields(MACHINE, "discount")]}, discount=0.5
        )
