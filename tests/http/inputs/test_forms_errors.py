"""A rejected model: the code, the location and the hint."""

import math

import numpy as np

from forms import CSV, TITLES, FormTest, to_csv, to_json, to_gymnasium, to_pairs, to_rows

P = np.array([[[0.5, 0.5, 0], [0, 1, 0], [0, 0.25, 0.75]], [[1, 0, 0], [1, 0, 0], [0, 0.5, 0.5]]])
R = np.arange(6.0).reshape(3, 2)
ROWS = [
    ["new", "run", "new", 0.75, 1],
    ["new", "run", "broken", 0.25, 1],
    ["broken", "repair", "new", 1, -2],
]


def replace_element(array, index, value):
    copy = np.array(array, dtype=object)
    copy[index] = value
    return copy


class ErrorLocations(FormTest):
    def test_a_bad_probability_in_every_form(self):
        """That of going from state 2 to state 1 under action 0."""
        for value, code in (-0.25, "negative_probability"), (math.nan, "not_finite"):
            bad = replace_element(P, (0, 2, 1), value).astype(float)
            rows = to_rows(bad, R)
            for body, headers, location in (
                ({"P": bad, "R": R}, None, {"pointer": "/P/0/2/1"}),
                ({"P": bad.transpose(1, 2, 0), "R": R}, None, {"pointer": "/P/2/1/0"}),
                ({"P": bad.transpose(1, 0, 2), "R": R}, None, {"pointer": "/P/2/0/1"}),
                (to_pairs(bad, R), None, {"pointer": "/P_data/5"}),
                ({"transitions": rows}, None, {"pointer": "/transitions/5"}),
                ({"transitions": rows[5:] + rows[:5]}, None, {"pointer": "/transitions/0"}),
                ({"gymnasium": to_gymnasium(rows)}, None, {"pointer": "/gymnasium/2/0/0"}),
                (
                    {"stages": [{"P": P, "R": R}, {"P": bad, "R": R}]},
                    None,
                    {"pointer": "/stages/1/P/0/2/1"},
                ),
                ("Title\r\n\r\n" + to_csv(rows, newline="\r\n"), CSV, {"line": 9}),
            ):
                with self.subTest(code, **location):
                    for task in "solve", "validate":
                        response = self.send(body, headers, task=task)
                        self.assert_rejected(response, code, state=2, action=0, **location)

    def test_errors_use_names(self):
        body = {"P": replace_element(P, (1, 2, 2), 0.1), "R": R}
        location = {"pointer": "/P/1/2", "detail_text": "0.6"}
        self.assert_rejected(
            self.send(body | {"index_base": 1}), "row_sum", state=3, action=2, **location
        )
        names = {"states": ["a", "b", "c"], "actions": ["x", "y"]}
        self.assert_rejected(self.send(body | names), "row_sum", state="c", action="y", **location)

    def test_rewards_that_are_not_finite(self):
        for text in "null", "NaN", "Infinity", '"Inf"', '"NA"', "1e999", "-1e999":
            body = to_json({"P": P, "R": replace_element(R, (1, 0), "@")}).replace('"@"', text)
            self.assert_rejected(self.send(body), "not_finite", pointer="/R/1/0", state=1, action=0)
        hidden = replace_element(np.zeros(P.shape), (0, 0, 2), None)  # where P is 0
        self.assert_rejected(self.send({"P": P, "R": hidden}), "not_finite", pointer="/R/0/0/2")
        body = {"P": P, "R": R, "terminal_value": [0, None, 0]}
        self.assert_rejected(self.send(body), "not_finite", pointer="/terminal_value/1", state=1)

    def test_the_first_twenty_are_listed(self):
        problem = self.assert_rejected(self.send({"P": np.eye(30) / 2, "R": [0] * 30}), "row_sum")
        self.assertEqual(problem["error_count"], 30)
        self.assertEqual([error["state"] for error in problem["errors"]], list(range(20)))

    def test_shapes_and_types(self):
        for change, code, pointer, detail_text in (
            ({"P": [[1, 0], [1]]}, "shape_mismatch", "/P/1", "length 1"),
            ({"P": [[1, 0], 1]}, "shape_mismatch", "/P/1", "a list"),
            ({"P": P[None]}, "shape_mismatch", "/P/0/0/0", "three"),
            ({"P": P[:, :, :1]}, "shape_mismatch", "/P", "2 x 3 x 1"),
            ({"P": []}, "shape_mismatch", "/P", ""),
            ({"P": replace_element(P, (1, 0, 0), "1")}, "invalid_field", "/P/1/0/0", "quotes"),
            ({"P": None}, "missing_field", "/P", "no model"),
            ({"R": R.T}, "shape_mismatch", "/R", "Transpose"),
            ({"R": {"a": 1}}, "invalid_field", "/R", "object"),
            ({"axes": "next,state"}, "invalid_field", "/axes", "QuantEcon"),
            ({"axes": "state,action,next"}, "shape_mismatch", "/P", ""),
            ({"states": ["a", "b"]}, "shape_mismatch", "/states", "3 states"),
            ({"states": ["a", "b", "a"]}, "invalid_field", "/states/2", "again"),
            ({"available": [[1, 1], [1, 2], [1, 1]]}, "invalid_field", "/available/1/1", "true"),
            ({"available": [[1, 1], [0, 0], [1, 1]]}, "no_action", "/available", "state 1"),
            ({"terminal_states": [3]}, "unknown_name", "/terminal_states/0", "index_base"),
            ({"objective": "best"}, "invalid_field", "/objective", "min"),
            ({"index_base": 2}, "invalid_field", "/index_base", ""),
            ({"transitions": ROWS}, "invalid_field", "/transitions", "one form"),
        ):
            with self.subTest(pointer, detail_text=detail_text):
                response = self.send({"P": P, "R": R} | change)
                self.assert_rejected(response, code, detail_text, pointer=pointer)

    def test_sparse_pairs(self):
        pairs = to_pairs(P, R)
        for name, index, value, code in (
            ("pair_action", 1, 0, "duplicate_pair"),
            ("pair_state", 2, 0.5, "invalid_field"),
            ("pair_state", 2, -1, "invalid_field"),
            ("P_indices", 3, 2_000_000_000, "invalid_field"),
            ("P_indices", 3, None, "not_finite"),
            ("P_indptr", 0, 1, "shape_mismatch"),
            ("P_indptr", 2, 1, "shape_mismatch"),
        ):
            with self.subTest(name, value=value):
                response = self.send(pairs | {name: replace_element(pairs[name], index, value)})
                self.assert_rejected(response, code, pointer=f"/{name}/{index}")
        for name in "pair_action", "R", "P_indptr", "P_indices", "P_data":
            self.assert_rejected(
                self.send(pairs | {name: None}), "missing_field", pointer=f"/{name}"
            )
            response = self.send(pairs | {name: pairs[name][1:]})
            self.assert_rejected(response, "shape_mismatch", pointer=f"/{name}")
        self.assert_rejected(self.send(to_pairs(P, R, base=1)), "no_action", "index_base", state=0)
        self.assert_rejected(
            self.send(pairs | {"states": ["a", "b"]}), "shape_mismatch", "2 states"
        )

    def test_rows_of_a_table(self):
        record = dict(zip(TITLES, ROWS[2]))
        for row, code, pointer, detail_text in (
            (ROWS[2][:3], "missing_field", "", "probability"),
            (ROWS[2][:4], "missing_field", "", "reward"),
            (ROWS[2] + [False, 1], "shape_mismatch", "", "too long"),
            (ROWS[2] + ["maybe"], "invalid_field", "/5", "true or false"),
            (record | {"state": None}, "invalid_field", "/state", "a name"),
            (record | {"state": 2**60}, "invalid_field", "/state", "digits"),
            (record | {"next_state": 1}, "invalid_field", "/next_state", '"next"'),
            (record | {"donne": True}, "unknown_field", "/donne", '"done"'),
            (7, "invalid_field", "", "not a row"),
        ):
            with self.subTest(row=row):
                response = self.send({"transitions": ROWS[:2] + [row]})
                self.assert_rejected(
                    response, code, detail_text, pointer=f"/transitions/2{pointer}"
                )
        self.assert_rejected(self.send({"transitions": []}), "shape_mismatch", "no transitions")
        self.assert_rejected(self.send({"gymnasium": {"0": 5}}), "invalid_field", "env.unwrapped.P")

    def test_bad_syntax(self):
        for body, line, column in (
            ('{"P": [[1]],\n "é": [1,]}', 2, 10),
            ('{"P": [[1, 01]]}', 1, 12),
            ('{"P": [[1]', 1, 11),
            ("{'P': 1}", 1, 2),
            ("{} {}", 1, 4),
            (b'{"a": "\xff"}', 1, 8),
            ("", 1, 1),
        ):
            with self.subTest(body=body):
                self.assert_rejected(self.send(body), "malformed_body", line=line, column=column)
        self.assert_rejected(self.send('{"P": 1, "P": 1}'), "invalid_field", "twice")


class Hints(FormTest):
    def test_a_misspelt_successor(self):
        rows = replace_element(ROWS, (1, 2), "borken")
        detail_text = 'Did you mean "broken"?'
        response = self.send({"transitions": rows})
        self.assert_rejected(
            response, "no_action", detail_text, state="borken", pointer="/transitions/1"
        )
        self.assert_rejected(self.send(to_csv(rows), CSV), "no_action", detail_text, line=3)
        response = self.send({"transitions": rows, "states": ["new", "broken"]})
        self.assert_rejected(
            response, "unknown_name", detail_text, state="borken", pointer="/transitions/1"
        )

    def test_a_misspelt_name_that_splits_a_pair(self):
        for column, name, detail_text in (1, "rnu", 'action "rnu"'), (0, "nwe", 'state "nwe"'):
            response = self.send({"transitions": replace_element(ROWS, (1, column), name)})
            self.assert_rejected(response, "row_sum", detail_text, state="new", action="run")

    def test_a_misspelt_name_in_an_option(self):
        response = self.send({"transitions": ROWS, "at": ["new", "Broken"]})
        self.assert_rejected(response, "unknown_name", 'Did you mean "broken"?', pointer="/at/1")

    def test_four_digits_from_r(self):
        response = self.send({"P": np.full((3, 3), 0.3333), "R": [1, 2, 3]})
        self.assert_rejected(response, "row_sum", "digits = NA")

    def test_a_body_sent_as_the_wrong_thing(self):
        for body, headers, detail_text in (
            (to_csv(ROWS, newline=""), CSV, "--data-binary"),
            (to_csv(ROWS), None, "text/csv"),
            (to_json({"transitions": ROWS}), CSV, "JSON"),
            ("@model.json", None, "--data-binary"),
            (to_csv(ROWS).encode("utf-16"), CSV, "UTF-8"),
            (b"\x1f\x8b\x08", None, "Content-Encoding"),
            (b"PK\x03\x04", None, "application/x-npz"),
        ):
            with self.subTest(detail_text):
                self.assert_rejected(self.send(body, headers), "malformed_body", detail_text)
