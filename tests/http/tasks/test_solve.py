"""The responses of solve and validate."""

import json

import numpy as np
import scipy.sparse

from contract import (
    EXAMPLES,
    MACHINE,
    MACHINE_POLICY,
    MACHINE_VALUE,
    SCHEMAS,
    UNDISCOUNTED,
    ContractTest,
    get_policy_chain,
    compute_q,
    omit_fields,
)
from harness import SLOW_CONVERGING, FOREST, wait_until

SHOP = json.loads((EXAMPLES / "shop.json").read_text())
EXTRAS = ["q", "optimal_actions", "occupancy", "trace_values", "policy_chain", "sparse_model"]
# From "edge", walking leads to a terminal state, and jumping ends the episode half the time.
LEDGE = {
    "transitions": [
        ["top", "walk", "edge", 1, 2],
        ["edge", "walk", "home", 1, 9],
        ["edge", "jump", "top", 0.5, 1],
        ["edge", "jump", "top", 0.5, 1, True],
    ],
    "terminal_states": ["home"],
    "terminal_value": [0, 0, -3],
    "objective": "min",
    "discount": 0.9,
}


class Responses(ContractTest):
    def test_the_plain_response(self):
        response = self.run_task("solve", FOREST)
        self.assertCountEqual(
            response,
            "status policy value actions residual error_bound criterion discount method "
            "iterations trace model timing".split(),
        )
        self.assertEqual((response["criterion"], response["discount"]), ("discounted", 0.9))
        self.assertEqual(response["actions"], [0, 1])
        self.assertNotEqual(response["method"], "auto")
        self.assertGreaterEqual(min(response["timing"].values()), 0)

    def test_names_come_back_as_they_were_given(self):
        names = ['"\\\n\u0001', "\u00e9\U0001f332", -2.5]
        response = self.run_task("solve", FOREST, states=names, actions=[10, "cut"])
        self.assertEqual((response["states"], response["policy"]), (names, [10] * 3))
        response = self.run_task("solve", FOREST, index_base=1)
        self.assertEqual((response["actions"], "states" in response), ([1, 2], False))

    def test_the_method_that_ran_can_be_asked_for(self):
        first = self.run_task("solve", MACHINE)
        self.assertEqual(
            self.run_task("solve", MACHINE, method=first["method"])["value"], first["value"]
        )

    def test_the_residual_is_of_the_value_returned(self):
        response = self.run_task("solve", MACHINE, method="value_iteration", tolerance=0.5)
        value = np.array(response["value"])
        self.assert_close(response["residual"], abs(compute_q(value).max(1) - value).max(), 1e-12)
        self.assertLessEqual(abs(value - MACHINE_VALUE).max(), response["error_bound"])
        self.assertLessEqual(response["error_bound"], 0.5)

    def test_a_warm_start_is_used(self):
        for method, start in (
            ("value_iteration", {"initial_value": list(MACHINE_VALUE)}),
            ("policy_iteration", {"initial_policy": MACHINE_POLICY}),
        ):
            self.assertEqual(
                self.run_task("solve", MACHINE | start, method=method)["iterations"], 1
            )

    def test_the_trace_is_thinned_but_keeps_its_ends(self):
        request = SLOW_CONVERGING | {"max_iterations": 3000, "allow_partial": True}
        for limit, most in ((None, 1000), (7, 7), (2, 2)):
            steps = [
                e["iteration"] for e in self.run_task("solve", request, trace_limit=limit)["trace"]
            ]
            self.assertEqual((steps[0], steps[-1]), (1, 3000))
            self.assertEqual(len(steps), most)
            self.assertLessEqual(np.abs(steps - np.linspace(1, 3000, most)).max(), 4)
        self.assertEqual(self.run_task("solve", request, trace_limit=0)["trace"], [])

    def test_a_finite_horizon(self):
        response = self.run_task("solve", UNDISCOUNTED, horizon=3, terminal_value=[4, 3, 2, 1])
        values = [np.array([4, 3, 2, 1])]
        for _ in range(3):
            values.insert(0, compute_q(values[0], 1).max(1))
        self.assert_close(response["value_by_period"], values)
        self.assertEqual((response["discount"], response["steps_to_go"]), (1, [3, 2, 1]))
        self.assertEqual(response["policy"], response["policy_by_period"][0])
        self.assertEqual(response["value"], response["value_by_period"][0])

    def test_the_average_criterion_has_a_gain_and_no_discount(self):
        response = self.run_task("solve", {"P": [[0, 1], [1, 0]], "R": [1, 0]}, criterion="average")
        self.assert_close(response["gain"], [0.5, 0.5])
        self.assertNotIn("discount", response)

    def test_the_total_criterion(self):
        response = self.run_task("solve", omit_fields(LEDGE, "discount"), criterion="total")
        self.assert_close(response["value"], [6, 4, -3])
        self.assertEqual((response["policy"], response["discount"]), (["walk", "jump", None], 1))

    def test_an_unbounded_value_names_states_and_remedies(self):
        problem = self.expect_error("unbounded_value", "solve", MACHINE, discount=1)
        self.assertCountEqual([error["state"] for error in problem["errors"]], MACHINE["states"])
        for way in ("discount", "horizon", "terminal_states", "average"):
            self.assertIn(way, problem["detail"])

    def test_a_value_that_overflows(self):
        self.expect_error("not_finite", "solve", {"P": [[1]], "R": [1e308]}, discount=0.9)

    def test_a_long_response_is_whole_and_in_order(self):
        count = 300_000
        request = {"template": "forest", "parameters": {"states": count}, "discount": 0}
        at = list(range(count - 1, -1, -1))
        response = self.daemon.post("/v1/solve", request | {"at": at}).json
        self.assertTrue(
            response["states"] == at and response["value"] == [4] + [1] * (count - 2) + [0]
        )


class Unfinished(ContractTest):
    request = MACHINE | {"method": "value_iteration", "max_iterations": 2}

    def test_is_a_problem_that_holds_the_best_solution(self):
        partial = self.expect_error("not_converged", "solve", self.request)["partial"]
        allowed = self.run_task("solve", self.request, allow_partial=True)
        self.assertEqual((partial["status"], partial["iterations"]), ("iteration_limit", 2))
        self.assertEqual(
            omit_fields(partial, "timing", "trace"), omit_fields(allowed, "timing", "trace")
        )
        self.assertLessEqual(abs(partial["value"] - MACHINE_VALUE).max(), partial["error_bound"])

    def test_other_limits(self):
        for status, request in (
            ("time_limit", SLOW_CONVERGING | {"time_limit": 0.02}),
            ("precision_limit", MACHINE | {"tolerance": 1e-300}),
        ):
            problem = self.expect_error("not_converged", "solve", request)
            self.assertEqual(problem["partial"]["status"], status)

    def test_a_finite_horizon_has_no_solution(self):
        request = MACHINE | {"horizon": 5, "max_iterations": 2, "allow_partial": True}
        self.assertNotIn("partial", self.expect_error("not_converged", "solve", request))


class Extras(ContractTest):
    def test_q_and_optimal_actions(self):
        self.assert_close(
            self.run_task("solve", MACHINE, include=["q"])["q"], compute_q(MACHINE_VALUE)
        )
        response = self.run_task("solve", LEDGE, include=["q", "optimal_actions"])
        top, edge, _ = response["value"]
        self.assert_close(response["q"], [[top, None], [9 - 0.9 * 3, edge], [None, None]])
        self.assertEqual(response["optimal_actions"], [["walk"], ["jump"], []])

    def test_condition_and_occupancy(self):
        system = np.eye(4) - 0.95 * get_policy_chain(MACHINE_POLICY)[0]
        response = self.run_task("solve", MACHINE, include=["condition", "occupancy"], start="worn")
        self.assert_close(response["condition"], np.linalg.cond(system, np.inf), 1e-5)
        self.assert_close(response["occupancy"], 0.05 * np.linalg.inv(system)[1])

    def test_the_policy_chain_reproduces_the_value(self):
        for request in (MACHINE, LEDGE, FOREST | {"index_base": 1}):
            response = self.run_task("solve", request, include=["policy_chain"])
            rows, value = response["policy_chain"], np.array(response["value"])
            columns = np.array(rows["P_indices"]) - response["model"]["index_base"]
            shape = (len(value), len(value))
            P = scipy.sparse.csr_matrix((rows["P_data"], columns, rows["P_indptr"]), shape)
            self.assert_close(rows["R"] + response["discount"] * (P @ value), value)
            self.assert_close(
                P @ np.ones(len(value)) + rows.get("done_probability", 0), [1] * shape[0]
            )

    def test_the_sparse_model_can_be_posted_again(self):
        ledge = omit_fields(LEDGE, "discount")
        for request in (
            SHOP,
            LEDGE,
            FOREST | {"index_base": 1, "horizon": 2, "terminal_value": [1, 2, 3]},
            {"stages": [ledge, ledge], "discount": 0.5},
            {"stages": [UNDISCOUNTED] * 2, "terminal_value": [4, 3, 2, 1], "discount": 1},
        ):
            first = self.run_task("solve", request)
            model = self.run_task("validate", request, include=["sparse_model"])["sparse_model"]
            again = self.run_task(
                "solve", model, discount=first["discount"], horizon=first.get("horizon")
            )
            self.assertEqual(again["policy"], first["policy"])
            self.assert_close(again["value"], first["value"])

    def test_a_long_sparse_model_is_the_one_that_was_sent(self):
        states = np.arange(30_000)
        stops = states[(states % 7 == 0) | (states < 10_000)]
        acting = np.setdiff1d(states, stops).repeat(2)
        widths = np.arange(len(acting)) % 3  # a third of the pairs only end
        model = {
            "states": states,
            "pair_state": acting,
            "pair_action": np.arange(len(acting)) % 2,
            "R": np.arange(len(acting)) / 8,
            "P_indptr": np.append(0, widths.cumsum()),
            "P_indices": np.array([s - k for s, n in zip(acting, widths) for k in range(n, 0, -1)]),
            "P_data": np.full(widths.sum(), 0.5),
            "pair_done_probability": 1 - widths / 2,
            "terminal_states": stops,
        }
        model = {name: array.tolist() for name, array in model.items()}
        written = self.daemon.post("/v1/validate?include=sparse_model", model).json["sparse_model"]
        self.assertEqual([name for name in model if written[name] != model[name]], [])

    def test_a_template_adds_its_summary(self):
        parameters = {"demand": {"poisson": 6}, "unmet_demand": "backorder", "order_cost": 5}
        costs = {"holding_cost": 1, "shortage_cost": 4}
        request = {"template": "inventory", "parameters": parameters | costs}
        solved = self.run_task("solve", request, criterion="average")
        valued = self.run_task("evaluate", request, criterion="average", policy=solved["policy"])
        self.assertEqual(
            (solved["summary"]["reorder_point"], solved["summary"]["order_up_to"]), (4, 10)
        )
        self.assert_close(valued["summary"]["cost_per_period"], solved["gain"][0], 1e-6)
        summary = self.run_task("solve", request, horizon=3)["summary"]
        self.assertEqual(len(summary["reorder_point_by_period"]), 3)


def strip_timing(response):
    """Remove the fields that depend on the clock."""
    if "partial" in response:
        return response | {"partial": strip_timing(response["partial"])}
    trace = [omit_fields(entry, "seconds") for entry in response.get("trace", [])]
    return omit_fields(response, "timing") | {"trace": trace}


class SomeStates(ContractTest):
    def get_job_result(self, request):
        path = "/v1/jobs/" + self.daemon.post("/v1/jobs", request).json["id"] + "/result"
        wait_until(lambda: self.daemon.get(path).status != 409)
        return path

    def test_at_filters_every_array_by_state(self):
        request = MACHINE | {"include": EXTRAS, "horizon": 2}
        whole = self.run_task("solve", request)
        cut = self.run_task("solve", request, at=["broken", "new", "broken"])
        for name in ("states", "policy", "value", "q", "optimal_actions", "occupancy"):
            self.assertEqual(cut[name], [whole[name][i] for i in (3, 0, 3)], name)
        for name in ("policy_by_period", "value_by_period"):
            self.assertEqual(cut[name], [[row[i] for i in (3, 0, 3)] for row in whole[name]])
        self.assertEqual(
            cut["trace"][0]["value"], [whole["trace"][0]["value"][i] for i in (3, 0, 3)]
        )
        self.assertEqual(cut["policy_chain"], whole["policy_chain"])

    def test_a_jobs_result_is_filtered_like_a_direct_response(self):
        odd = {"states": ['a"],\\', "7", 7, "\u00e9"]}
        for task, request, at in (
            ("solve", MACHINE | {"include": EXTRAS, "horizon": 2}, "old,new,old"),
            ("solve", UNDISCOUNTED | {"criterion": "average"}, "worn"),
            ("solve", MACHINE | odd, "%5B7,%22a%5C%22%5D,%5C%5C%22,%227%22,%22%C3%A9%22%5D"),
            ("solve", FOREST | {"index_base": 1}, "3,1"),
            ("solve", Unfinished.request | {"include": EXTRAS}, "broken"),
            ("evaluate", FOREST | {"policy": [0, 1, 1]}, "2"),
            ("verify", FOREST | {"value": [1, 2, 3]}, "1,0"),
        ):
            with self.subTest(task=task, at=at):
                cut = self.daemon.get(self.get_job_result(request | {"task": task}) + f"?at={at}")
                direct = self.daemon.post(f"/v1/{task}?at={at}", request)
                self.assertIn("states", direct.json.get("partial", direct.json))
                self.assertEqual(
                    (cut.status, strip_timing(cut.json)), (direct.status, strip_timing(direct.json))
                )

    def test_a_jobs_result_rejects_an_unknown_state(self):
        response = self.daemon.get(self.get_job_result(MACHINE) + "?at=new,brokn")
        self.assertIn('"broken"', self.assert_problem(response, 422, "unknown_name")["detail"])
        self.assert_problem(
            self.daemon.get(self.get_job_result(FOREST) + "?at=3"), 422, "unknown_name"
        )


class Validate(ContractTest):
    def test_needs_neither_rewards_nor_a_discount(self):
        response = self.run_task("validate", {"P": FOREST["P"]}, include=["sparse_model"])
        self.assertNotIn("R", response["sparse_model"])
        facts = response["model"]
        self.assertEqual([facts[name] for name in ("states", "pairs", "transitions")], [3, 6, 9])

    def test_takes_just_the_methods_that_solve_takes_under_each_criterion(self):
        ledge = omit_fields(LEDGE, "discount")
        criteria = ({"discount": 0.9}, {"discount": 1}, {"horizon": 2}, {"criterion": "average"})
        for method in SCHEMAS["SolveRequest"]["properties"]["method"]["enum"]:
            for criterion in criteria:
                request = ledge | criterion | {"method": method}
                checked = self.daemon.post("/v1/validate", request).json.get("code")
                self.assertEqual(self.daemon.post("/v1/solve", request).json.get("code"), checked)

    def test_rejects_as_solve_does(self):
        for code, request in (
            ("row_sum", FOREST | {"P": [[0.5, 0.4], [0, 1]], "R": [1, 2]}),
            ("invalid_field", FOREST | {"discount": 2}),
            ("unknown_name", FOREST | {"at": [5]}),
        ):
            self.assertEqual(
                self.expect_error(code, "validate", request),
                self.expect_error(code, "solve", request),
            )
