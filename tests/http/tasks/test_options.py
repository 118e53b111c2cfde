"""How options are read, and how wrong ones are rejected."""

from contract import MACHINE, MACHINE_POLICY, UNDISCOUNTED, ContractTest, omit_fields
from harness import SLOW_CONVERGING, FOREST, FOREST_VALUE, Daemon

RULE = MACHINE | {"policy": MACHINE_POLICY}
SIMULATION = MACHINE | {"start": "new", "policies": [{"policy": "random"}]}
MATLAB_FOREST = FOREST | {
    "P": [[[a[s][t] for a in FOREST["P"]] for t in range(3)] for s in range(3)]
}


class Reading(ContractTest):
    def test_a_null_option_is_absent(self):
        nulls = dict.fromkeys(("method", "horizon", "at", "include", "initial_policy", "policy"))
        self.assert_close(self.run_task("solve", FOREST | nulls)["value"], FOREST_VALUE)
        self.expect_error("missing_field", "solve", FOREST, discount=None)

    def test_the_query_overrides_the_body(self):
        query = "?discount=0.9&include=q,occupancy&at=2,0&allow_partial=true&start=1"
        response = self.run_task(
            "solve", FOREST, query, discount=0.5, include=["condition"], at=[1]
        )
        self.assert_close(response["value"], [FOREST_VALUE[2], FOREST_VALUE[0]])
        self.assertEqual(response.keys() & {"q", "occupancy", "condition"}, {"q", "occupancy"})
        self.expect_error("unknown_field", "solve", FOREST, "?gamma=0.9")

    def test_values_as_r_and_octave_write_them(self):
        boxed = {"horizon": [2.0], "criterion": ["finite"], "allow_partial": [False]}
        response = self.run_task("solve", FOREST | boxed, include="q", at=2.0, trace_limit=[0])
        self.assertEqual((response["horizon"], response["states"], len(response["q"])), (2, [2], 1))
        self.assertIn("q", self.run_task("solve", FOREST, include=[["q"], ["occupancy"]]))
        self.assertNotIn("q", self.run_task("solve", FOREST, include=[]))

    def test_an_option_that_is_not_needed_changes_nothing(self):
        for task, request, options in (
            ("solve", MACHINE, {"start": "new"}),
            ("solve", MACHINE | {"horizon": 3}, {"initial_policy": ["repair"] * 4}),
            ("evaluate", RULE | {"method": "direct"}, {"theta": 10}),
            ("evaluate", RULE | {"horizon": 3}, {"theta": 10}),
            ("evaluate", RULE, {"seed": 1, "learning_rate": 0.5}),
        ):
            plain, given = self.run_task(task, request), self.run_task(task, request | options)
            for name in ("status", "value", "error_bound"):
                self.assertEqual(given[name], plain[name], options)

    def test_a_finite_horizon_has_no_condition(self):
        self.assertIsNone(
            self.run_task("solve", MACHINE, horizon=3, include="condition")["condition"]
        )

    def test_max_iterations_stops_td0(self):
        response = self.run_task("evaluate", RULE, method="td0", steps=500, max_iterations=70)
        self.assertEqual((response["status"], response["iterations"]), ("iteration_limit", 70))

    def test_the_query_may_be_the_whole_request(self):
        response = self.daemon.post("/v1/solve?template=forest&discount=0.9", "")
        self.assert_close(response.json["value"], FOREST_VALUE)
        self.assert_problem(self.daemon.post("/v1/solve?discount=0.9", ""), 400, "malformed_body")

    def test_names_in_a_query_that_look_like_something_else(self):
        named = FOREST | {"states": ["true", "false", "tall"]}
        for at in ("true", "tall,false"):
            self.assertEqual(self.run_task("solve", named, f"?at={at}")["states"], at.split(","))
        cells = FOREST | {"states": ["0,0", "0,1", "0,2"]}
        problem = self.expect_error("unknown_name", "solve", cells, "?at=0,1")
        self.assertIn('at=["0,0"]', problem["detail"])
        self.assertEqual(self.run_task("solve", cells, '?at=["0,1"]')["states"], ["0,1"])

    def test_a_policy_is_not_checked_where_the_process_stops(self):
        model = MACHINE | {"terminal_states": ["new", "broken"], "terminal_value": {}}
        value = self.run_task("evaluate", model, policy=[None, "run", "run", None])["value"]
        for filler in ("NA", [], float("nan"), 0, ""):
            policy = [filler, "run", "run", filler]
            self.assertEqual(self.run_task("evaluate", model, policy=policy)["value"], value)
            self.run_task("solve", model, initial_policy=policy)
            self.run_task("evaluate", model, policy=[policy] * 2, horizon=2)
        probabilities = [[None, None], [0, 1], [0, 1], [float("nan"), 7]]
        self.assert_close(
            self.run_task("evaluate", model, policy_probabilities=probabilities)["value"], value
        )
        self.expect_error("unknown_name", "evaluate", model, policy=["NA"] * 4)
        self.expect_error("invalid_field", "evaluate", model, policy=[[]] * 4)
        stages = {
            "stages": [UNDISCOUNTED | {"terminal_states": ["new"]}, UNDISCOUNTED],
            "terminal_value": 0,
        }
        policy = ["NA", "run", "run", "run"]
        self.run_task("evaluate", stages, policy=[policy, ["run"] * 4])
        self.expect_error("unknown_name", "evaluate", stages, policy=policy)

    def test_six_digits_are_enough_for_any_distribution(self):
        for count, close, far in (3, 0.333333, 0.333332), (7, 0.142857, 0.142856):
            for probability in close, far:
                shares = [probability] * count
                random = {"template": "random", "parameters": {"states": count, "actions": count}}
                shop = {"unmet_demand": "lost", "holding_cost": 1, "shortage_cost": 3}
                shop["demand"] = {"pmf": shares}
                for task, request in (
                    ("solve", {"P": [shares] * count, "R": shares}),
                    ("solve", random | {"include": "occupancy", "start_distribution": shares}),
                    ("evaluate", random | {"policy_probabilities": [shares] * count}),
                    ("solve", {"template": "inventory", "parameters": shop}),
                ):
                    with self.subTest(request):
                        if probability == close:
                            self.run_task(task, request, discount=0.9)
                        else:
                            self.expect_error("row_sum", task, request, discount=0.9)

    def test_huge_limits_are_no_limits(self):
        response = self.run_task(
            "solve", FOREST, max_iterations=1e30, trace_limit=1e30, time_limit=1e300
        )
        self.assertEqual(len(response["trace"]), response["iterations"])

    def test_every_digit_of_a_seed_counts(self):
        for seed in (2**53, 2**53 + 1, 2**63 - 1):
            self.assertEqual(self.run_task("simulate", SIMULATION, seed=seed)["seed"], seed)

    def test_task_may_repeat_the_endpoint(self):
        self.run_task("solve", FOREST, task="solve")
        self.expect_error("invalid_field", "solve", FOREST, task="learn")

    def test_matlab_order_must_state_its_base_to_use_default_names(self):
        for task, fields in (
            ("solve", {"at": [1]}),
            ("evaluate", {"policy": [1, 1, 1]}),
            ("simulate", {"start": 1, "policies": [{"policy": "random"}]}),
        ):
            self.expect_error("missing_field", task, MATLAB_FOREST | fields)
            self.run_task(task, MATLAB_FOREST | fields, index_base=1)


class Rejections(ContractTest):
    flags = ("--max-request-memory", "64M")

    def assert_refused_at(self, code, field, task, request, **options):
        with self.subTest(task=task, **options):
            problem = self.expect_error(code, task, request, **options)
            self.assertEqual(problem["errors"][0]["pointer"], f"/{field}")
            self.assertIn(field.partition("/")[0], problem["detail"])

    def test_an_unknown_field_gets_a_suggestion(self):
        for task, typed, meant in (
            ("solve", "tolerence", "tolerance"),
            ("solve", "Discount", "discount"),
            ("solve", "gamma", "discount"),
            ("solve", "beta", "discount"),
            ("solve", "epsilon", "tolerance"),
            ("learn", "epsilon", "exploration"),
            ("solve", "max_iter", "max_iterations"),
            ("learn", "n_iter", "steps"),
            ("solve", "N", "horizon"),
            ("solve", "policy0", "initial_policy"),
            ("solve", "policy", "initial_policy"),
            ("solve", "Q", "P"),
            ("solve", "r", "R"),
            ("solve", "s_indices", "pair_state"),
            ("solve", "terminal_state", "terminal_states"),
            ("solve", "id", "model_id"),
            ("simulate", "policy", "policies"),
        ):
            problem = self.expect_error("unknown_field", task, FOREST | {typed: 1})
            self.assertIn(f'Did you mean "{meant}"?', problem["detail"])
            self.assertEqual(problem["errors"][0]["pointer"], f"/{typed}")

    def test_another_tasks_option_is_traced_to_it(self):
        self.assertIn(
            "simulate", self.expect_error("unknown_field", "solve", FOREST, episodes=5)["detail"]
        )
        self.assertIn(
            "evaluate", self.expect_error("invalid_field", "solve", FOREST, method="td0")["detail"]
        )

    def test_special_characters_in_a_field_name_are_escaped(self):
        problem = self.expect_error("unknown_field", "solve", FOREST | {'a/b~"\n%s\u00e9': 1})
        self.assertEqual(problem["errors"][0]["pointer"], '/a~1b~0"\n%s\u00e9')

    def test_twenty_errors_are_listed_and_all_counted(self):
        problem = self.expect_error(
            "unknown_field", "solve", FOREST | {f"x{i}": i for i in range(25)}
        )
        self.assertEqual((len(problem["errors"]), problem["error_count"]), (20, 25))

    def test_values_out_of_range_or_of_the_wrong_type(self):
        for name, values in {
            "discount": (-0.1, 1.5, "high", True, [0.5, 0.6], {}, float("nan")),
            "horizon": (0, -1, 2.5, float("inf")),
            "tolerance": (0, -1e-3),
            "max_iterations": (0, 1.5),
            "time_limit": (0, -1),
            "trace_limit": (-1, 0.5),
            "allow_partial": ("perhaps", 2),
            "method": ("", "vi", 3),
            "criterion": ("mean",),
            "include": (["Q"], [1], 1, "q,qq"),
        }.items():
            for value in values:
                self.assert_refused_at("invalid_field", name, "solve", FOREST, **{name: value})
        for name, value in (("exploration", 2), ("learning_rate", 0), ("steps", 0), ("seed", -1)):
            self.assert_refused_at("invalid_field", name, "learn", FOREST, **{name: value})

    def test_options_that_contradict_each_other(self):
        for field, task, request, options in (
            ("discount", "solve", MACHINE, {"criterion": "average"}),
            ("discount", "solve", MACHINE, {"criterion": "total"}),
            ("discount", "solve", MACHINE, {"criterion": "discounted", "discount": 1}),
            ("criterion", "solve", UNDISCOUNTED, {"criterion": "average", "horizon": 3}),
            ("horizon", "solve", {"stages": [UNDISCOUNTED] * 2}, {"horizon": 3}),
            ("method", "solve", MACHINE, {"method": "backward_induction"}),
            ("method", "solve", MACHINE, {"method": "policy_iteration", "horizon": 3}),
            ("method", "solve", MACHINE, {"method": "linear_program", "discount": 1}),
            ("initial_value", "solve", MACHINE, {"initial_value": [0] * 4, "horizon": 3}),
            ("theta", "evaluate", RULE, {"theta": 0.1, "tolerance": 0.1}),
            ("steps", "evaluate", RULE, {"steps": 5}),
            ("tolerance", "evaluate", RULE, {"method": "td0", "tolerance": 0.1}),
            ("policy_probabilities", "evaluate", RULE, {"policy_probabilities": [[1, 0]] * 4}),
            ("start_distribution", "simulate", SIMULATION, {"start_distribution": [0.25] * 4}),
        ):
            self.assert_refused_at("invalid_field", field, task, request, **options)

    def test_missing_fields(self):
        for field, task, request in (
            ("discount", "solve", UNDISCOUNTED),
            ("discount", "learn", UNDISCOUNTED),
            ("discount", "verify", UNDISCOUNTED | {"value": [0] * 4}),
            ("horizon", "solve", MACHINE | {"criterion": "finite"}),
            ("policy", "evaluate", MACHINE),
            ("value", "verify", MACHINE),
            ("policies", "simulate", omit_fields(SIMULATION, "policies")),
            ("start", "simulate", omit_fields(SIMULATION, "start")),
        ):
            self.assert_refused_at("missing_field", field, task, request)

    def test_arrays_that_do_not_fit_the_model(self):
        spread = omit_fields(SIMULATION, "start")
        for code, task, request in (
            ("unknown_name", "solve", MACHINE | {"at": ["nwe"]}),
            ("unknown_name", "evaluate", MACHINE | {"policy": [1, 1, 0, 0]}),
            ("unknown_name", "simulate", SIMULATION | {"start": "gone"}),
            ("shape_mismatch", "evaluate", MACHINE | {"policy": ["run"] * 3}),
            ("shape_mismatch", "evaluate", MACHINE | {"policy": [["run"] * 4] * 2, "horizon": 3}),
            ("shape_mismatch", "evaluate", MACHINE | {"policy_probabilities": [[0.5] * 4] * 2}),
            ("shape_mismatch", "solve", MACHINE | {"initial_value": [0] * 5}),
            ("not_finite", "verify", MACHINE | {"value": [0, None, 0, 0]}),
            ("row_sum", "evaluate", MACHINE | {"policy_probabilities": [[0.5, 0.4]] * 4}),
            ("row_sum", "simulate", spread | {"start_distribution": [1, 1, 0, 0]}),
            ("negative_probability", "evaluate", MACHINE | {"policy_probabilities": [[2, -1]] * 4}),
            ("negative_probability", "simulate", spread | {"start_distribution": [2, -1, 0, 0]}),
        ):
            with self.subTest(code=code, task=task):
                self.expect_error(code, task, request)

    def test_an_unavailable_action_is_located_by_name(self):
        mask = {"available": [[True, True]] * 3 + [[True, False]]}
        policies = [{"policy": "random"}, {"policy": ["run"] * 4}]
        for task, request, pointer in (
            ("evaluate", MACHINE | {"policy": ["run"] * 4}, "/policy/3"),
            ("validate", UNDISCOUNTED | {"initial_policy": ["run"] * 4}, "/initial_policy/3"),
            ("simulate", SIMULATION | {"policies": policies}, "/policies/1/policy/3"),
        ):
            (error,) = self.expect_error("invalid_field", task, request | mask)["errors"]
            self.assertEqual(
                (error["pointer"], error["state"], error["action"]), (pointer, "broken", "run")
            )
        problem = self.expect_error("invalid_field", "evaluate", MACHINE, policy=["run", None] * 2)
        self.assertEqual([error["state"] for error in problem["errors"]], ["worn", "broken"])

    def test_a_job_is_checked_before_it_is_accepted(self):
        self.expect_error("unknown_name", "jobs", MACHINE, task="evaluate", policy=["walk"] * 4)
        self.expect_error("too_large", "jobs", MACHINE, horizon=1e12)
        self.expect_error(
            "row_sum", "jobs", MACHINE, task="evaluate", policy_probabilities=[[1, 1]] * 4
        )

    def test_an_error_in_probabilities_points_to_its_element_or_row(self):
        good = [[0.5, 0.5]] * 4
        for code, row, location in (
            ("row_sum", [1, 1], "2"),
            ("negative_probability", [2, -1], "2/1"),
        ):
            bad = good[:2] + [row] + good[3:]
            for probabilities, pointer in ((bad, location), ([good, bad], f"1/{location}")):
                problem = self.expect_error(
                    code, "evaluate", MACHINE, horizon=2, policy_probabilities=probabilities
                )
                self.assertEqual(
                    problem["errors"][0]["pointer"], f"/policy_probabilities/{pointer}"
                )

    def test_oversized_requests_name_the_limit_and_its_flag(self):
        for task, request in (
            ("solve", MACHINE | {"horizon": 1e12}),
            ("solve", MACHINE | {"horizon": 1e300}),
            ("evaluate", RULE | {"horizon": 1e9}),
            ("simulate", SIMULATION | {"episodes": 1e12}),
            ("solve", MACHINE | {"horizon": 700_000}),  # the solution fits, but not its text
        ):
            detail = self.expect_error("too_large", task, request)["detail"]
            self.assertIn("64 MiB", detail)
            self.assertIn("--max-request-memory", detail)

    def test_the_server_caps_the_time_limit(self):
        with Daemon("--max-seconds", "0.1") as daemon:
            for asked in ({}, {"time_limit": 1000}):
                problem = daemon.post("/v1/solve", SLOW_CONVERGING | asked).json
                self.assertEqual(problem["partial"]["status"], "time_limit")
                self.assertIn("--max-seconds", problem["detail"])
