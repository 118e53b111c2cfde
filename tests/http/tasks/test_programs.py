"""Programs in every task, and their states, actions and policies as objects."""

import json
import math
import os
import pty
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np

from contract import SCHEMAS, ContractTest, omit_fields
from harness import MDPD, make_environment, run_mdpd
from stores import StoreTest, await_end, on_both_stores, strip_timing, submit_job, upload_model

PYTHON_TYPE = {"Content-Type": "text/x-python"}
TEXT = """capacity = parameter(3)
price = parameter(9)
stock = state(range(capacity + 1))
order = decision(range(capacity + 1 - stock))
sold = min(stock + order, choice([0, 1, 2], [0.2, 0.5, 0.3]))
reward(price * sold - 4 * order - stock - (3 if order else 0))
stock = stock + order - sold
"""
SHOP = {"program": TEXT, "discount": 0.9}
STATES = [{"stock": stock} for stock in range(4)]
# Lists, strings, booleans, a grid of fractions, a require() and terminal states.
MIXED = {
    "program": [
        "mode = state(['off', 'on \"2\"'])",
        "level = [state(linspace(0, 0.3, 4)) for _ in range(2)]",
        "unused = [state([0]) for _ in range(0)]",
        "broken = state([False, True])",
        "require(level[0] <= level[1])",
        "if broken:",
        "    terminate()",
        "switch = decision([False, True])",
        "reward(sum(level) - switch)",
        "broken = bernoulli(0.1 if switch else 0.9) == 1",
    ],
    "discount": 0.9,
}
MIXED_STATE = {"mode": 'on "2"', "level": [0.1, 0.2], "broken": False}
QUEUE = {
    "program": [
        "length = state(range(4))",
        "rate = decision([1, 3])",
        "cost_rate(2 * length + rate)",
        "length = clip(length + next_event([1, -1], [1.5, rate]), 0, 3)",
    ]
}


def build_shop(price=9):
    """The same model as dense arrays."""
    P, R = np.zeros((4, 4, 4)), np.zeros((4, 4))
    available = [[stock + order <= 3 for order in range(4)] for stock in range(4)]
    for stock, order in zip(*np.nonzero(available)):
        for demand, probability in enumerate([0.2, 0.5, 0.3]):
            sold = min(stock + order, demand)
            P[stock, order, stock + order - sold] += probability
            R[stock, order] += probability * (price * sold - 4 * order - stock - 3 * (order > 0))
    return {"P": P.tolist(), "R": R.tolist(), "available": available, "axes": "state,action,next"}


def to_actions(orders):
    return [{"order": order} for order in orders]


class Tasks(ContractTest):
    def test_every_criterion_agrees_with_the_dense_model(self):
        for options in ({"discount": 0.9}, {"horizon": 3}, {"criterion": "average"}):
            options |= {"include": ["q", "optimal_actions", "occupancy", "trace_values"]}
            found = self.run_task("solve", {"program": TEXT}, **options)
            expected = self.run_task("solve", build_shop(), **options)
            self.assertEqual(found["policy"], to_actions(expected["policy"]))
            self.assertEqual(found["states"], STATES)
            for field in expected.keys() & {"value", "gain", "occupancy", "value_by_period"}:
                self.assert_close(found[field], expected[field])
            for stock, entries in enumerate(found["q"]):
                self.assertEqual(
                    [entry["action"] for entry in entries], to_actions(range(4 - stock))
                )
                self.assert_close(
                    [entry["q"] for entry in entries], expected["q"][stock][: 4 - stock]
                )
            self.assertEqual(
                found["optimal_actions"], list(map(to_actions, expected["optimal_actions"]))
            )

    def test_variables_replace_actions(self):
        self.assert_matches_schema(MIXED, SCHEMAS["SolveRequest"])
        response = self.run_task("validate", omit_fields(MIXED, "discount"))
        self.assertNotIn("actions", response)
        state, decision = response["variables"]["state"], response["variables"]["decision"]
        self.assertEqual(
            [entry["name"] for entry in state], ["mode", "level[0]", "level[1]", "broken"]
        )
        self.assertEqual([state[0]["values"], decision], [["off", 'on "2"'], [{"name": "switch"}]])
        self.assertEqual(len(response["states"]), 2 * 10 * 2)
        self.assertEqual(
            json.dumps(response["states"][1]),
            '{"mode": "off", "level": [0, 0], "unused": [], "broken": true}',
        )

    def test_at_takes_objects(self):
        terminal = dict(reversed((MIXED_STATE | {"broken": True}).items()))
        response = self.run_task("solve", MIXED, at=[MIXED_STATE, terminal])
        self.assert_close(response["states"][0]["level"], [0.1, 0.2])
        self.assertEqual(response["policy"], [{"switch": False}, None])
        self.assert_close(response["value"], [0.3 / (1 - 0.09), 0])
        self.assertEqual(self.run_task("solve", SHOP, '?at={"stock":2}')["states"], [{"stock": 2}])
        empty = self.run_task("solve", SHOP, at=[], include=["q"])
        self.assertEqual([empty[field] for field in ("states", "policy", "value", "q")], [[]] * 4)

    def test_an_unknown_state_says_why(self):
        for state, cause in [
            (3, "must be an object"),
            (MIXED_STATE | {"levl": 1}, 'no variable "levl"'),
            (omit_fields(MIXED_STATE, "mode"), "mode is missing"),
            (MIXED_STATE | {"broken": None}, "broken must be a number"),
            (MIXED_STATE | {"level": [0]}, "level must be a list of 2"),
            (MIXED_STATE | {"level": [0, 0.25]}, "level[1] is 0.25"),
            (MIXED_STATE | {"level": [0.3, 0]}, "require"),
        ]:
            problem = self.expect_error("unknown_name", "solve", MIXED, at=[state])
            self.assertIn(cause, problem["detail"])
            self.assertEqual(problem["errors"][0]["pointer"], "/at/0")

    def test_each_form_of_policy(self):
        orders = [2, 1, 0, 0]
        actions = to_actions(orders)
        keyed = {json.dumps(state): action for state, action in zip(STATES, actions)}
        for options in ({"discount": 0.9}, {"horizon": 2}):
            expected = self.run_task("evaluate", build_shop(), policy=orders, **options)["value"]
            certain = [[{"action": action, "probability": 1}] for action in actions]
            forms = [
                {"policy": form}
                for form in ({"order": "max(0, capacity - 1 - stock)"}, actions, keyed)
            ]
            forms += [{"policy_probabilities": certain}]
            if "horizon" in options:
                forms += [{"policy": [actions] * 2}, {"policy_probabilities": [certain] * 2}]
            for form in forms:
                request = {"program": TEXT} | form | options
                self.assert_matches_schema(request, SCHEMAS["EvaluateRequest"])
                self.assert_close(self.run_task("evaluate", request)["value"], expected)

    def test_a_randomized_policy(self):
        rows = [[0.5, 0, 0, 0.5], [0.25, 0.75, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]]
        lists = [
            [{"action": {"order": a}, "probability": p} for a, p in enumerate(row)] for row in rows
        ]
        found = self.run_task("evaluate", SHOP, policy_probabilities=lists)
        expected = self.run_task("evaluate", build_shop(), policy_probabilities=rows, discount=0.9)
        self.assert_close(found["value"], expected["value"])
        lists[1][0]["probability"] = 0.5
        problem = self.expect_error("row_sum", "evaluate", SHOP, policy_probabilities=lists)
        self.assertEqual(problem["errors"][0]["state"], {"stock": 1})

    def test_a_rule_may_use_the_period(self):
        rule = {"order": "3 - stock if period == 0 else 0"}
        found = self.run_task("evaluate", {"program": TEXT}, horizon=2, policy=rule)
        expected = self.run_task(
            "evaluate", build_shop(), horizon=2, policy=[[3, 2, 1, 0], [0] * 4]
        )
        self.assert_close(found["value_by_period"], expected["value_by_period"])

    def test_an_invalid_policy_is_located(self):
        problem = self.expect_error("invalid_field", "evaluate", SHOP, policy=to_actions([1] * 4))
        error = problem["errors"][0]
        self.assertEqual((error["pointer"], error["state"]), ("/policy/3", {"stock": 3}))
        error = self.expect_error(
            "invalid_program", "evaluate", SHOP, policy={"order": "3 - stok"}
        )["errors"][0]
        self.assertEqual(
            (error["pointer"], error["column"], error["source_line"]),
            ("/policy/order", 5, "3 - stok"),
        )
        error = self.daemon.post("/v1/evaluate", SHOP | {"policy": {"order": "1"}}).json["errors"][
            0
        ]
        self.assertEqual(error["state"], {"stock": 3})
        self.expect_error("invalid_field", "evaluate", SHOP, policy=[0] * 4)
        self.expect_error("shape_mismatch", "evaluate", SHOP, policy=to_actions([0]))

    def test_verify_learn_and_warm_starts(self):
        solution = self.run_task("solve", SHOP)
        verdict = self.run_task("verify", SHOP, value=solution["value"], policy=solution["policy"])
        self.assertLess(max(verdict["residual"], verdict["policy_residual"]), 1e-7)
        self.assertEqual(verdict["greedy_policy"], solution["policy"])
        learned = self.run_task("learn", SHOP, steps=200_000)
        self.assert_close(learned["value"], solution["value"], within=3)
        for options in (
            {"initial_policy": {"order": "0"}},
            {"initial_value": {'{"stock": 1}': 5}},
            {"initial_value": 3},
        ):
            self.assert_close(self.run_task("solve", SHOP, **options)["value"], solution["value"])

    def test_simulation_pays_actual_amounts(self):
        policies = [{"policy": "optimal"}, {"policy": {"order": "0"}}, {"policy": "random"}]
        request = {"program": TEXT, "horizon": 1, "start": {"stock": 2}, "policies": policies}
        self.assert_matches_schema(request, SCHEMAS["SimulateRequest"])
        idle = self.run_task("simulate", request)["results"][1]
        self.assertEqual([idle["quantiles"][key] for key in ("p5", "p50", "p95")], [-2, 7, 16])
        self.assert_close(idle["expected"], 9 * 1.1 - 2)
        self.assertEqual(
            (idle["path"][0]["state"], idle["path"][0]["action"]), ({"stock": 2}, {"order": 0})
        )

    def test_marginals_sum_the_occupancy(self):
        for options in ({"discount": 0.9}, {"criterion": "average"}):
            request = {
                "program": TEXT,
                "start": {"stock": 0},
                "include": ["marginals", "occupancy"],
            }
            response = self.run_task("solve", request, **options)
            orders = [action["order"] for action in response["policy"]]
            marginals = response["marginals"]
            self.assertEqual(marginals["order"]["values"], [0, 1, 2, 3])
            self.assert_close(marginals["stock"]["shares"], response["occupancy"])
            self.assert_close(
                marginals["order"]["shares"], np.bincount(orders, response["occupancy"], 4)
            )
        request = {"program": TEXT, "horizon": 3, "include": ["marginals"]}
        self.assertEqual(
            self.run_task("solve", request, at=[])["marginals"],
            self.run_task("solve", request)["marginals"],
        )
        self.expect_error(
            "invalid_field", "solve", build_shop(), discount=0.9, include=["marginals"]
        )

    def test_continuous_time_reports_its_own_terms(self):
        response = self.run_task(
            "evaluate", QUEUE, discount=0.8, policy={"rate": "3"}, include=["policy_chain"]
        )
        generator = np.diag([1.5] * 3, 1) + np.diag([3.0] * 3, -1)
        generator -= np.diag(generator.sum(axis=1))
        expected = np.linalg.solve(-math.log(0.8) * np.eye(4) - generator, 2 * np.arange(4) + 3)
        self.assert_close(response["value"], expected)
        self.assertEqual(response["discount"], 0.8)
        self.assertGreater(response["policy_chain"]["discount"], 0.8)

    def test_a_sparse_model_reads_back(self):
        chain = {"program": "x = state(range(2))\ncost(x)\nx = bernoulli(0.5)", "discount": 0.9}
        for request in (SHOP, MIXED, chain, QUEUE | {"discount": 0.8}):
            response = self.run_task("solve", request, include=["sparse_model"])
            exported = {"discount": request["discount"]} | response["sparse_model"]
            self.assert_close(self.run_task("solve", exported)["value"], response["value"])

    def test_a_python_body_and_a_batch(self):
        expected = self.run_task("solve", build_shop(price=20), discount=0.9)["value"]
        response = self.daemon.post(
            '/v1/solve?discount=0.9&parameters={"price":20}', "\ufeff" + TEXT, PYTHON_TYPE
        )
        self.assert_close(response.json["value"], expected)
        lines = [
            SHOP | {"parameters": {"price": 20}},
            SHOP | {"program": "x = state([0])\ncost(y)"},
        ]
        body = self.daemon.post("/v1/batch", "\n".join(map(json.dumps, lines))).body
        first, second, _ = map(json.loads, body.splitlines())
        self.assert_close(first["result"]["value"], expected)
        self.assertEqual(
            (second["problem"]["code"], second["problem"]["line"]), ("invalid_program", 2)
        )


class Representations(ContractTest):
    flags = ("--max-request-memory", "64M")
    lines = [
        "n = parameter()",
        "x = [state(range(4)) for _ in range(n)]",
        "cost(sum(x))",
        "x = [(v + binomial(3, 0.5)) % 4 for v in x]",
    ]

    def make_request(self, count):
        return {"program": self.lines, "parameters": {"n": count}, "discount": 0.5}

    def test_counts_choose_the_representation(self):
        small, large = (
            self.run_task("solve", self.make_request(n), at=[{"x": [0] * n}]) for n in (1, 7)
        )
        self.assertEqual(small["model"]["representation"], "explicit")
        self.assertEqual(large["model"]["representation"], "staged")
        self.assertAlmostEqual(large["value"][0], 7 * small["value"][0], places=7)

    def test_an_avoided_penalty_changes_no_staged_result(self):
        program = [
            "penalty = parameter()",
            "is_broken = state([0, 1])",
            "x = [state(range(4)) for _ in range(6)]",
            "a = decision(range(3))",
            "cost(penalty * is_broken + 1e-4 * sum(x) + (2e-5 if a == 0 else 0))",
            "x = [(v + binomial(3, 0.3)) % 4 for v in x]",
        ]
        for update in ("is_broken = a == 2", "is_broken = is_broken or a == 2"):
            model = {"program": [*program, update], "at": [{"is_broken": 0, "x": [0] * 6}]}
            for criterion in ({"discount": 0.9}, {"horizon": 10}):
                expected, actual = (
                    self.run_task("solve", model | criterion, parameters={"penalty": penalty})
                    for penalty in (1, 1e12)
                )
                self.assertEqual(actual["model"]["representation"], "staged")
                self.assertEqual(actual["policy"], [{"a": 1}])
                self.assert_close(actual["value"], expected["value"], within=2e-8)

    def test_a_request_that_needs_rows_says_what_does_not(self):
        problem = self.expect_error(
            "too_large", "solve", self.make_request(7), include=["occupancy"]
        )
        self.assertIn("needs the program's transitions", problem["detail"])


class Errors(ContractTest):
    def test_the_time_limit_stops_a_long_build(self):
        program = [
            "x = state(range(3000))",
            "a = decision(range(300))",
            "reward(sum(sqrt(x + a * i) for i in range(20000)))",
        ]
        request = {"program": program, "discount": 0.9, "time_limit": 0.05}
        problem = self.expect_error("not_converged", "validate", request)
        self.assertIn("time_limit", problem["detail"])

    def test_an_error_has_its_line_state_and_action(self):
        lines = ["x = state(range(3))\n", "", "step = decision([0, 1])", "x += step"]
        error = self.expect_error("out_of_range", "solve", {"program": lines}, discount=0.9)[
            "errors"
        ][0]
        self.assertEqual((error["line"], error["source_line"]), (4, "x += step"))
        self.assertEqual((error["state"], error["action"]), ({"x": 2}, {"step": 1}))

    def test_advice_names_what_a_program_can_do(self):
        for amount in ("cost", "reward"):
            request = {"program": f"x = state([0])\n{amount}(1)", "discount": 1}
            detail = self.expect_error("unbounded_value", "solve", request)["detail"]
            self.assertIn("terminate()", detail)
            self.assertNotIn("terminal_states", detail)

    def test_invalid_fields_are_located(self):
        for code, pointer, fields in [
            ("unknown_field", "/parameters/prize", {"parameters": {"prize": 1}}),
            ("missing_field", "/parameters/n", {"program": "n = parameter()\nx = state([n])"}),
            ("invalid_field", "/parameters", {"parameters": 3}),
            ("invalid_field", "/program/1", {"program": ["x = state([0])", 7]}),
            ("invalid_field", "/terminal_states", {"terminal_states": [0]}),
            ("invalid_program", "/horizon", {"program": "x = state([0])\ncost(period)"}),
            ("invalid_field", "/stages/0", {"program": None, "stages": [{"program": TEXT}]}),
            ("too_large", "/program", {"program": "x = [state(range(1000)) for _ in range(8)]"}),
            ("too_large", "/program", {"program": "pass\n" * 300_000}),
        ]:
            problem = self.expect_error(code, "solve", SHOP | fields)
            self.assertEqual(problem["errors"][0]["pointer"], pointer)

    def test_the_command_line_shows_a_caret_on_a_terminal(self):
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "shop.py")
            path.write_text(TEXT)
            solved = run_mdpd("solve", path, "--discount", 0.9, "--parameters", '{"capacity": 1}')
            self.assertEqual(json.loads(solved.stdout)["states"], STATES[:2])
            path.write_text("stock = state(range(3))\ncost(2 * stok)  # \x1b[2J\n")
            self.assertNotIn("^", run_mdpd("validate", path).stderr)
            controller, terminal = pty.openpty()
            with open(controller, "rb", buffering=0) as output:
                subprocess.run(
                    [MDPD, "validate", path],
                    stdout=subprocess.DEVNULL,
                    stderr=terminal,
                    env=make_environment(),
                )
                os.close(terminal)
                lines = output.read(4096).decode().splitlines()
        self.assertEqual(lines[-2:], ["    2 | cost(2 * stok)  #  [2J", "      |          ^"])


@on_both_stores
class Storage(StoreTest):
    def test_a_request_overrides_stored_parameters_one_by_one(self):
        daemon = self.start()
        stored = {"capacity": 2, "price": 20}
        model_id = upload_model(daemon, {"program": TEXT, "parameters": stored})
        query = f"?parameters={quote(json.dumps(dict(reversed(stored.items()))))}"
        self.assertEqual(upload_model(daemon, TEXT, query, PYTHON_TYPE), model_id)
        self.assertNotEqual(upload_model(daemon, TEXT, headers=PYTHON_TYPE), model_id)
        daemon.stop()
        daemon = self.start()
        for overrides in ({"capacity": 4}, {}, {"price": None}):
            found = daemon.post(
                "/v1/solve", {"model_id": model_id, "parameters": overrides, "discount": 0.9}
            )
            expected = daemon.post("/v1/solve", SHOP | {"parameters": stored | overrides})
            self.assertEqual(strip_timing(found.json), strip_timing(expected.json))
            self.assertEqual(found.status, 200)

    def test_a_stored_program_may_need_a_horizon(self):
        daemon = self.start()
        model_id = upload_model(daemon, {"program": "x = state([0])\ncost(period)"})
        response = daemon.post("/v1/solve", {"model_id": model_id, "horizon": 4})
        self.assertEqual(response.json["value"], [6])
        self.assert_problem(
            daemon.post("/v1/models", {"program": "x = 1 +"}), 422, "invalid_program"
        )

    def test_a_job_gives_the_direct_response(self):
        daemon = self.start()
        simulation = {"task": "simulate", "start": MIXED_STATE, "policies": [{"policy": "random"}]}
        request = MIXED | {"horizon": 2, "include": ["q", "optimal_actions", "marginals"]}
        for body in (MIXED | simulation, request):
            job_id = submit_job(daemon, body)
            await_end(daemon, job_id)
            path, task = f"/v1/jobs/{job_id}/result", body.get("task", "solve")
            expected = daemon.post(f"/v1/{task}", body).json
            self.assertEqual(strip_timing(daemon.get(path).json), strip_timing(expected))
        for at in ([MIXED_STATE, MIXED_STATE | {"mode": "off"}, MIXED_STATE], []):
            selected = daemon.get(f"{path}?at={quote(json.dumps(at))}").json
            expected = daemon.post("/v1/solve", request | {"at": at}).json
            self.assertEqual(strip_timing(selected), strip_timing(expected))
        excluded = quote(json.dumps(MIXED_STATE | {"level": [0.3, 0]}))
        self.assert_problem(daemon.get(f"{path}?at={excluded}"), 422, "unknown_name")

    def test_a_job_result_takes_composite_names(self):
        daemon = self.start()
        cells = [[row, column] for row in range(2) for column in range(2)]
        model = {"P": np.eye(4).tolist(), "R": [0, 1, 2, 3], "states": cells, "discount": 0.5}
        job_id = submit_job(daemon, model)
        await_end(daemon, job_id)
        for at, expected in [("[[1,0],[0,1]]", [4, 2]), ("[1,1]", [6]), ("[[0,1]]", [2])]:
            self.assertEqual(
                daemon.get(f"/v1/jobs/{job_id}/result?at={at}").json["value"], expected
            )
