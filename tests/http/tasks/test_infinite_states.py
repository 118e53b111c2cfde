"""States of infinite value, and `at` under a horizon."""

import json

from contract import MACHINE, ContractTest
from harness import Daemon
from stores import await_end, make_forest, submit_job, upload_model

# The ford is cheaper than the bridge, but risks a state whose costs never end.
CROSSING = {
    "transitions": [
        ["dock", "ford", "port", 0.5, 1],
        ["dock", "ford", "stuck", 0.5, 1],
        ["dock", "bridge", "port", 1, 5],
        ["stuck", "wait", "stuck", 1, 1],
        ["rapids", "drift", "stuck", 0.1, 0],
        ["rapids", "drift", "dock", 0.9, 0],
    ],
    "states": ["dock", "port", "stuck", "rapids"],
    "terminal_states": ["port"],
    "objective": "min",
    "discount": 1,
}
# "ruin" has only infinite rewards, and every action of "debt" risks it.
WEALTH = {
    "P": [[[1, 0, 0], [1, 0, 0]], [[0.5, 0, 0.5], [0.1, 0, 0.9]], [[0.5, 0, 0.5], [0, 0, 1]]],
    "axes": "state,action,next",
    "R": [["-Inf", "-Inf"], [1, 1], [9, -2]],
    "states": ["ruin", "debt", "safe"],
}
CRITERIA = [({"discount": 0.9}, "value", -20), ({"horizon": 3}, "value", 5)]
CRITERIA += [({"criterion": "average"}, "gain", -2)]


class InfiniteStates(ContractTest):
    def test_they_are_rejected_by_default(self):
        problem = self.expect_error("unbounded_value", "solve", CROSSING)
        self.assertEqual([error["state"] for error in problem["errors"]], ["stuck", "rapids"])
        self.assertIn("allow_infinite", problem["detail"])
        self.expect_error("unbounded_value", "solve", CROSSING, at=["dock", "rapids"])
        for task in ("solve", "validate"):
            problem = self.expect_error("no_action", task, WEALTH, discount=0.9)
            self.assertIn("allow_infinite", problem["detail"])

    def test_the_cause_is_listed_first(self):
        model = {"P": [[[0, 1]], [[0, 1]]], "axes": "state,action,next", "R": [[1], ["-Inf"]]}
        problem = self.expect_error("no_action", "solve", model, discount=0.9)
        self.assertEqual([error["state"] for error in problem["errors"]], [1, 0])

    def test_at_may_name_only_finite_states(self):
        response = self.run_task("solve", CROSSING, at=["dock"])
        self.assertEqual((response["value"], response["policy"]), ([5], ["bridge"]))
        self.assertNotIn("infinite_states", response)
        for options, field, expected in CRITERIA:
            response = self.run_task("solve", WEALTH, at=["safe"], **options)
            self.assert_close(response[field], [expected])

    def test_allow_infinite_gives_null(self):
        response = self.run_task("solve", CROSSING, allow_infinite=True, include=["q"])
        self.assertEqual(response["value"], [5, 0, None, None])
        self.assertEqual(response["policy"], ["bridge", None, None, None])
        self.assertEqual(response["infinite_states"], ["stuck", "rapids"])
        self.assertEqual(response["q"][0], [None, 5, None, None])
        for options, field, _ in CRITERIA:
            response = self.run_task("solve", WEALTH, allow_infinite=True, **options)
            self.assertEqual(response["infinite_states"], ["ruin", "debt"])
            self.assertEqual((response[field][:2], response["policy"][:2]), ([None] * 2,) * 2)
        self.assertEqual(
            self.run_task("solve", MACHINE, allow_infinite=True)["infinite_states"], []
        )

    def test_a_gaining_cycle_is_always_rejected(self):
        self.expect_error(
            "unbounded_value", "solve", CROSSING, objective="max", allow_infinite=True
        )

    def test_evaluate_takes_the_policy_that_solve_gives(self):
        request = CROSSING | {"allow_infinite": True}
        response = self.run_task("evaluate", request, policy=["bridge", None, None, None])
        self.assertEqual(response["value"], [5, 0, None, None])
        response = self.run_task("evaluate", request, policy=["ford", None, "wait", "drift"])
        self.assertEqual(response["infinite_states"], ["dock", "stuck", "rapids"])
        self.expect_error("invalid_field", "evaluate", request, discount=0.5, policy=[None] * 4)

    def test_simulation_needs_a_finite_start(self):
        policies = [{"policy": "optimal"}]
        response = self.run_task("simulate", CROSSING, start="dock", policies=policies)
        self.assertEqual(response["results"][0]["mean"], 5)
        self.expect_error("unbounded_value", "simulate", CROSSING, start="stuck", policies=policies)
        response = self.run_task("simulate", WEALTH, horizon=3, start="safe", policies=policies)
        self.assertEqual(response["results"][0]["mean"], 5)

    def test_they_stay_infinite_in_a_derived_model(self):
        by_outcome = WEALTH | {"R": [[[reward] * 3 for reward in row] for row in WEALTH["R"]]}
        exported = self.run_task("validate", WEALTH, allow_infinite=True, include=["sparse_model"])
        models = [exported["sparse_model"]]
        for model in (WEALTH, by_outcome):
            stored = {"model_id": upload_model(self.daemon, model)}
            models += [stored | {"terminal_value": 7}, stored | {"available": [[True] * 2] * 3}]
        for model in models:
            response = self.run_task("solve", model, discount=0.9, allow_infinite=True)
            self.assertEqual(response["infinite_states"], ["ruin", "debt"])
            self.assert_close(response["value"][2], -20)

    def test_a_job_result_lists_those_among_at(self):
        job_id = submit_job(self.daemon, CROSSING | {"allow_infinite": True})
        await_end(self.daemon, job_id)
        response = self.daemon.get(f"/v1/jobs/{job_id}/result?at=rapids,dock").json
        self.assertEqual((response["value"], response["infinite_states"]), ([None, 5], ["rapids"]))


class HorizonWithAt(ContractTest):
    def test_it_selects_from_the_full_result(self):
        for task, options in [("solve", {}), ("evaluate", {"policy": [0, 1, 0, 1, 0]})]:
            request = make_forest(5, horizon=4, **options)
            full = self.run_task(task, request)
            for at in ([4, 0, 4], []):
                selected = self.run_task(task, request, at=at)
                for field in full.keys() & {"value_by_period", "policy_by_period"}:
                    expected = [[row[state] for state in at] for row in full[field]]
                    self.assertEqual(selected[field], expected)

    def test_it_keeps_only_the_named_states(self):
        request = make_forest(5000, horizon=1000, trace_limit=0)
        with Daemon("--max-request-memory", "16M") as daemon:
            self.assertEqual(daemon.post("/v1/solve", request).status, 413)
            response = daemon.post("/v1/solve?at=0", json.dumps(request))
            self.assertEqual(len(response.json["value_by_period"]), 1001)
