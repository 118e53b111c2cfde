"""Fields keyed by state or action, and names that are arrays or objects."""

import numpy as np

from forms import POLICY, VALUE, FormTest, P, R, make_random_model, solve_reference, to_rows

STATES = list("abcde")
ACTIONS = ["x", "y", "z"]
MODEL = {"P": P, "R": R, "states": STATES, "actions": ACTIONS}
NAMED_POLICY = [ACTIONS[action] for action in POLICY]


def key_by(names, values):
    """In reverse order, so that the order cannot be what is matched."""
    return dict(list(zip(names, values))[::-1])


class ByState(FormTest):
    def assert_same_response(self, task, keyed, positional, members):
        results = [
            self.solve_successfully(MODEL | fields, task=task) for fields in (keyed, positional)
        ]
        for member in members:
            self.assertEqual(results[0][member], results[1][member])

    def test_each_field_equals_its_positional_form(self):
        probabilities = np.full(R.shape, 0.0)
        probabilities[:, 1:] = 0.25, 0.75
        for task, field, keyed, positional, fields in (
            ("evaluate", "policy", key_by(STATES, NAMED_POLICY), NAMED_POLICY, {}),
            (
                "evaluate",
                "policy",
                [key_by(STATES, "xyzxy"), key_by(STATES, "zzxxy")],
                [list("xyzxy"), list("zzxxy")],
                {"horizon": 2},
            ),
            (
                "evaluate",
                "policy_probabilities",
                key_by(STATES, [{"z": 0.75, "y": "1/4"}] * 5),
                probabilities,
                {},
            ),
            (
                "evaluate",
                "policy_probabilities",
                [key_by(STATES, probabilities)] * 2,
                probabilities,
                {"horizon": 2},
            ),
            ("solve", "terminal_value", {"d": 7}, [0, 0, 0, 7, 0], {"horizon": 1}),
            ("solve", "terminal_value", 7, [7] * 5, {"horizon": 1}),
            ("solve", "initial_value", 7, [7] * 5, {"method": "value_iteration"}),
            (
                "solve",
                "initial_value",
                {"b": 900},
                [0, 900, 0, 0, 0],
                {"method": "value_iteration"},
            ),
            (
                "solve",
                "initial_policy",
                key_by(STATES, NAMED_POLICY),
                NAMED_POLICY,
                {"method": "policy_iteration"},
            ),
        ):
            with self.subTest(field, keyed=keyed):
                self.assert_same_response(
                    task,
                    fields | {field: keyed},
                    fields | {field: positional},
                    ["value", "iterations"],
                )
        self.assert_same_response(
            "verify", {"value": key_by(STATES, VALUE)}, {"value": VALUE}, ["backup"]
        )
        self.assert_same_response(
            "simulate",
            {
                "start_distribution": {"e": 0.25, "b": 0.75},
                "policies": [{"policy": key_by(STATES, NAMED_POLICY)}],
            },
            {"start_distribution": [0, 0.75, 0, 0, 0.25], "policies": [{"policy": NAMED_POLICY}]},
            ["results"],
        )

    def test_a_policy_may_omit_terminal_states(self):
        policy = {"policy": key_by(STATES[1:], NAMED_POLICY[1:])}
        ending = {"terminal_states": ["a"], "terminal_value": {"a": 3}}
        self.assertEqual(
            self.solve_successfully(MODEL | policy | ending, task="evaluate")["value"][0], 3
        )
        self.assert_rejected(
            self.send(MODEL | policy, task="evaluate"),
            "invalid_field",
            state="a",
            pointer="/policy/a",
        )

    def test_beside_a_template(self):
        result = self.solve_successfully(
            {"template": "forest", "horizon": 1, "terminal_value": {"0": 10, "1": 20, "2": 30}}
        )
        self.assert_value(result, [17.1, 25.2, 29.2])

    def test_errors_point_to_the_key(self):
        policy = key_by(STATES, NAMED_POLICY)
        for task, fields, code, pointer in (
            ("solve", {"terminal_value": {"f": 1}}, "unknown_name", "/terminal_value/f"),
            ("solve", {"terminal_value": {"b": None}}, "not_finite", "/terminal_value/b"),
            ("solve", {"terminal_value": {"b": "high"}}, "invalid_field", "/terminal_value/b"),
            ("solve", {"terminal_value": {"b": 1, "b ": 2}}, "invalid_field", "/terminal_value/b "),
            ("solve", {"terminal_value": [5]}, "shape_mismatch", "/terminal_value"),
            ("evaluate", {"policy": policy | {"c": "w"}}, "unknown_name", "/policy/c"),
            (
                "evaluate",
                {"policy_probabilities": {"a": {"w": 1}}},
                "unknown_name",
                "/policy_probabilities/a/w",
            ),
            ("verify", {"value": key_by(STATES[1:], VALUE)}, "not_finite", "/value/a"),
        ):
            with self.subTest(fields):
                self.assert_rejected(self.send(MODEL | fields, task=task), code, pointer=pointer)
        response = self.send('{"P": [[1]], "R": [1], "terminal_value": {"0": 1, "0": 2}}')
        self.assert_rejected(response, "invalid_field", "twice")


class ByAction(FormTest):
    def test_each_layout_of_rewards(self):
        by_outcome = np.broadcast_to(R.T[:, :, None], P.shape)
        for fields in (
            {"P": dict(zip(ACTIONS, P)), "R": R},
            {"P": dict(zip(ACTIONS, P)), "R": by_outcome},
            {"P": dict(zip(ACTIONS, P)), "R": key_by(ACTIONS, R.T)},
            {"R": key_by(ACTIONS, by_outcome), "P": dict(zip(ACTIONS, P))},
            {"P": key_by(ACTIONS, P), "R": R, "actions": ACTIONS},
        ):
            result = self.solve_successfully(fields)
            self.assert_value(result, VALUE)
            self.assertEqual((result["policy"], result["actions"]), (NAMED_POLICY, ACTIONS))

    def test_a_cube_needs_no_axes(self):
        cube, rewards = make_random_model(3, 3)
        rewards[:, 2] = 4
        keyed_rewards = {"x": rewards[:, 0], "y": rewards[:, 1], "z": 4}
        result = self.solve_successfully({"P": dict(zip(ACTIONS, cube)), "R": keyed_rewards})
        self.assert_value(result, solve_reference(cube, rewards)[1])

    def test_rejections(self):
        model = {"P": {"x": [[1, 0], [0, 1]], "y": [[0, 1], [1, 0]]}, "R": [1, 2]}
        for change, code, pointer in (
            ({"P": model["P"] | {"y": [[0, 1], [1, 1]]}}, "row_sum", "/P/y/1"),
            ({"P": model["P"] | {"y": [[0, 1], [1]]}}, "shape_mismatch", "/P/y/1"),
            ({"P": model["P"] | {"y": [[1]]}}, "shape_mismatch", "/P/y"),
            ({"P": {}}, "shape_mismatch", "/P"),
            ({"R": {"x": [1, 2], "y": [None, 2]}}, "not_finite", "/R/y/0"),
            ({"R": {"x": [1, 2]}}, "shape_mismatch", "/R"),
            ({"actions": ["x", "w"]}, "unknown_name", "/P/y"),
            ({"axes": "state,next,action"}, "invalid_field", "/axes"),
        ):
            with self.subTest(change):
                self.assert_rejected(self.send(model | change), code, pointer=pointer)


class CompositeNames(FormTest):
    def test_names_go_in_and_out(self):
        for states, actions in (
            ([[i, i + 1] for i in range(5)], [[0, 1], [1, 0], [1, 1]]),
            ([{"stock": i, "open": i > 2} for i in range(5)], [{"order": a} for a in range(3)]),
            (["start", [1, 2], [1, 2, 3], [[0, 1], "b"], 7], ["wait", ["move", 1], ["move", None]]),
        ):
            rows = [[states[s], actions[a], states[t], p, r] for s, a, t, p, r in to_rows(P, R)]
            policy = [actions[action] for action in POLICY]
            names = {"states": states, "actions": actions}
            for model in {"P": P, "R": R} | names, {"transitions": rows} | names:
                with self.subTest(states[1], form=list(model)[0]):
                    result = self.solve_successfully(
                        model | {"at": [states[3]], "include": "occupancy", "start": states[1]}
                    )
                    self.assertEqual(
                        (result["states"], result["policy"]), (states[3:4], policy[3:4])
                    )
                    self.assert_value(
                        self.solve_successfully(model | {"policy": policy}, task="evaluate"), VALUE
                    )
                    by_period = self.solve_successfully(
                        model | {"policy": [policy], "horizon": 1}, task="evaluate"
                    )
                    self.assert_value(by_period, R[range(5), POLICY])

    def test_spacing_key_order_and_number_format_do_not_matter(self):
        body = '{"transitions": [[{"a": 1, "b": [2, 3]}, "x", {"b":[2.0,3e0],"a":1}, 1, 1]]}'
        self.assertEqual(self.solve_successfully(body)["states"], [{"a": 1, "b": [2, 3]}])

    def test_a_tuple_is_not_a_list_of_names(self):
        rows = [[[0, 1], "x", [1, 0], 1, 1], [[1, 0], "x", [1, 0], 1, 0]]
        for terminal_states in [[1, 0]], [1, 0]:
            result = self.solve_successfully(
                {"transitions": rows, "terminal_states": terminal_states, "terminal_value": 10}
            )
            self.assert_value(result, [10, 10])
        self.assert_rejected(
            self.send({"transitions": rows, "at": [[0, 0]]}),
            "unknown_name",
            state=[0, 0],
            pointer="/at/0",
        )
        self.assert_rejected(
            self.send({"transitions": [[list(range(2000)), "x", 0, 1, 0]]}),
            "invalid_field",
            pointer="/transitions/0/0",
        )
