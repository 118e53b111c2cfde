"""The forms of a model in JSON: what each means, and that all mean the same."""

import gzip
import math

import numpy as np

from forms import CSV, NPZ, POLICY, TITLES, VALUE, FormTest, P, R
from forms import (
    to_csv,
    to_json,
    to_npz,
    to_gymnasium,
    to_pairs,
    make_random_model,
    to_rows,
    solve_reference,
)

ROWS = to_rows(P, R)
AXES = {
    "action,state,next": (0, 1, 2),
    "state,next,action": (1, 2, 0),
    "state,action,next": (1, 0, 2),
}
LOOP = {"P": [[1]], "R": [1]}


def encode_every_form(P, R):
    rows = to_rows(P, R)
    random = np.random.default_rng(1)
    by_outcome = np.broadcast_to(R.T[:, :, None], P.shape)
    for axes, order in AXES.items():
        yield axes, {"P": P.transpose(order), "R": R}, None
        yield f"{axes}, R first", {"R": by_outcome.transpose(order), "P": P.transpose(order)}, None
        yield f"{axes}, R last", {"P": P.transpose(order), "R": by_outcome.transpose(order)}, None
    yield "indented", to_json({"P": P, "R": R}, indent=1), None
    yield "compact", to_json(to_pairs(P, R), separators=(",", ":")), None
    yield "pairs in any order", to_pairs(P, R, random.permutation(R.size)), None
    yield "arrays", {"transitions": rows}, None
    yield "shuffled", {"transitions": [rows[i] for i in random.permutation(len(rows))]}, None
    records = {"transitions": [dict(zip(TITLES, row)) for row in rows]}
    yield "records", records, None
    yield "sorted keys", to_json(records, sort_keys=True), None
    yield "gymnasium", {"gymnasium": to_gymnasium(rows)}, None
    yield "csv", to_csv(rows), CSV
    yield "dense npz", to_npz(P=P, R=R), NPZ
    yield "sparse npz", to_npz(np.savez_compressed, **to_pairs(P, R)), NPZ
    yield "table npz", to_npz(transitions=rows), NPZ
    yield "gzip", gzip.compress(to_csv(rows).encode()), CSV | {"Content-Encoding": "gzip"}


class EquivalentForms(FormTest):
    def test_every_form_gives_the_same_bits(self):
        for states, actions in (5, 3), (150, 4):  # the larger spans several parallel blocks
            P, R = make_random_model(states, actions)
            policy, value = solve_reference(P, R)
            first = self.solve_successfully({"P": P, "R": R})
            self.assert_value(first, value)
            self.assertEqual(first["policy"], policy.tolist())
            for name, body, headers in encode_every_form(P, R):
                with self.subTest(name, states=states):
                    result = self.solve_successfully(body, headers)
                    for member in "policy", "value", "actions":
                        self.assertEqual(result[member], first[member])
                    self.assertNotIn("states", result)
                    self.assertEqual(result["model"]["transitions"], np.count_nonzero(P))

    def test_stored_and_returned_models(self):
        stored = self.daemon.post("/v1/models", to_csv(ROWS), CSV).json["id"]
        result = self.assert_solution({"model_id": stored}, query="include=sparse_model")
        self.assert_solution(result["sparse_model"])

    def test_numbers_are_rounded_correctly(self):
        random = np.random.default_rng(2)
        numbers = random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)
        texts = [f"{x:.{i % 22}{'efg'[i % 3]}}" for i, x in enumerate(numbers)]
        texts += ["9007199254740993", "0.500000000000000166533453693773481063544750213623046875"]
        # A long list recognises the numbers that it repeats, even those that begin alike.
        texts += list(
            random.choice(["1", "10", "0.1", "0.10000000000000002", "0.1" + "0" * 30], 30_000)
        )
        rows = ",".join(f"[{i},0,{i},1,{text}]" for i, text in enumerate(texts))
        pairs = to_json(self.make_self_loops(len(texts)))
        for body in f'{{"transitions":[{rows}]}}', pairs.replace('"@"', f"[{','.join(texts)}]"):
            model = self.solve_successfully(body, query="include=sparse_model", task="validate")[
                "sparse_model"
            ]
            self.assertEqual(list(map(float, model["R"])), list(map(float, texts)))

    @staticmethod
    def make_self_loops(count):
        states = np.arange(count)
        return {
            "pair_state": states,
            "pair_action": states * 0,
            "R": "@",
            "P_indptr": np.arange(count + 1),
            "P_indices": states,
            "P_data": np.ones(count),
        }


class Dense(FormTest):
    def test_the_shape_gives_the_axes(self):
        for axes, order in AXES.items():
            self.assertEqual(
                self.solve_successfully({"P": P.transpose(order), "R": R})["model"]["axes"], axes
            )

    def test_a_cube_needs_its_axes(self):
        P, R = make_random_model(3, 3)
        self.assert_rejected(self.send({"P": P, "R": R}), "ambiguous_axes", pointer="/axes")
        for axes, order in AXES.items():
            result = self.solve_successfully({"P": P.transpose(order), "R": R, "axes": axes})
            self.assert_value(result, solve_reference(P, R)[1])
        self.assert_value(self.solve_successfully({"P": [[[1]]], "R": [[1]]}), [10])

    def test_rewards_by_state(self):
        self.assert_value(
            self.solve_successfully({"P": P, "R": R[:, 0]}), solve_reference(P, R[:, [0, 0, 0]])[1]
        )

    def test_rewards_by_outcome_are_weighted(self):
        rewards = np.random.default_rng(0).normal(size=P.shape)
        expected = solve_reference(P, (P * rewards).sum(axis=2).T)[1]
        for order in AXES.values():
            result = self.solve_successfully(
                {"P": P.transpose(order), "R": rewards.transpose(order)}
            )
            self.assert_value(result, expected)

    def test_two_axes_are_one_action(self):
        result = self.solve_successfully({"P": P[0], "R": R[:, 0]})
        self.assert_value(result, solve_reference(P[:1], R[:, :1])[1])
        self.assertEqual(result["actions"], [0])
        self.assert_rejected(self.send({"P": P[0], "R": P[0]}), "shape_mismatch", "one action")

    def test_as_r_and_octave_write_it(self):
        boxed = {"axes": ["action,state,next"], "index_base": [0.0], "normalize": [False]}
        self.assert_solution({"P": P, "R": R, "objective": ["max"]} | boxed)
        self.assert_value(
            self.solve_successfully({"P": 1, "R": 2, "states": "only", "actions": "stay"}), [20]
        )
        self.assert_value(self.solve_successfully({"P": [1, 1], "R": [2, 3]}), [30])
        self.assert_value(
            self.solve_successfully({"P": P[0], "R": R[:, :1]}), solve_reference(P[:1], R[:, :1])[1]
        )
        self.assert_solution({name: 1.0 * array for name, array in to_pairs(P, R).items()})
        record = dict(zip(TITLES, [["a"], ["x"], ["a"], [1], [2]]))
        for table in record, [record], ["a", "x", "a", 1, 2]:
            self.assert_value(self.solve_successfully({"transitions": table}), [20])

    def test_a_byte_order_mark(self):
        self.assert_solution("\ufeff" + to_json({"P": P, "R": R}))


class Names(FormTest):
    def test_index_base(self):
        for body in {"P": P, "R": R}, to_pairs(P, R, base=1):
            result = self.assert_solution(body | {"index_base": 1}, base=1)
            self.assertEqual(result["actions"], [1, 2, 3])
            self.assertNotIn("states", result)

    def test_names_go_in_and_out(self):
        names = {"states": ["a", 7, 0.5, "é\n", "😀"], "actions": ["x", -1, "z"]}
        for body in {"P": P, "R": R}, to_pairs(P, R), {"gymnasium": to_gymnasium(ROWS)}:
            result = self.solve_successfully(body | names | {"at": ["😀", 0.5]})
            self.assertEqual(result["states"], ["😀", 0.5])
            self.assertEqual(result["policy"], [names["actions"][POLICY[s]] for s in (4, 2)])
            self.assert_value(result, VALUE[[4, 2]])

    def test_matlab_order_must_state_its_base_to_use_a_default_name(self):
        model = {"P": P.transpose(1, 2, 0), "R": R}
        for use in (
            {"at": [1]},
            {"terminal_states": [1], "terminal_value": 0},
            {"initial_policy": [1] * 5},
            {"initial_value": {"1": 0}},
        ):
            self.assert_rejected(self.send(model | use), "missing_field", pointer="/index_base")
            self.solve_successfully(model | use | {"index_base": 1})
        self.solve_successfully(model | {"states": list("abcde"), "at": ["a"]})

    def test_order_in_a_table(self):
        def states(*names, **more):
            rows = [[name, "x", name, 1, 0] for name in names]
            return self.solve_successfully({"transitions": rows} | more)["states"]

        self.assertEqual(states(20, -5, 2.5), [-5, 2.5, 20])
        self.assertEqual(states(3, 1, 2), [1, 2, 3])
        self.assertEqual(states("b", "c", "a"), ["b", "c", "a"])
        self.assertEqual(states(2, "a", 1), [2, "a", 1])
        self.assertEqual(states("a", "b", states=["b", "a"]), ["b", "a"])

    def test_the_order_of_columns_does_not_change_that_of_states(self):
        rows = [["a", "x", "b", 1, 0], ["b", "x", "a", 1, 1], ["c", "x", "d", 1, 2]]
        rows.append(["d", "x", "d", 1, 3])
        records = {"transitions": [dict(zip(TITLES, row)) for row in rows]}
        backwards = to_csv([row[::-1] for row in rows], TITLES[::-1])
        for request in (to_json(records, sort_keys=True),), (backwards, CSV):
            result = self.solve_successfully(*request, query="at=a,b,c,d")
            self.assert_value(result, [0.9 / 0.19, 1 / 0.19, 29, 30])
            self.assertEqual(self.solve_successfully(*request)["states"], list("abcd"))


class Meaning(FormTest):
    def test_repeated_successors_add_up(self):
        rows = [["a", "x", "a", 0.25, 8], ["a", "y", "a", 1, 0], ["a", "x", "a", 0.75, 0]]
        result = self.solve_successfully({"transitions": rows})
        self.assert_value(result, [20])
        self.assertEqual(result["model"]["transitions"], 2)

    def test_a_very_long_unsorted_row(self):
        count = 70_000
        row = {"P_indptr": [0, count, count + 1], "P_indices": np.arange(count + 1) % 2}
        pairs = {"pair_state": [0, 1], "pair_action": [0, 0], "R": [0, 1], "normalize": True}
        result = self.solve_successfully(pairs | row | {"P_data": np.ones(count + 1)})
        self.assert_value(result, np.linalg.solve([[0.55, -0.45], [-0.9, 1]], [0, 1]))

    def test_done_pays_its_reward_and_nothing_more(self):
        table = {0: {0: [[0.5, 1, 4, True], [0.5, 1, 0, False]]}, 1: {0: [[1, 1, 1, False]]}}
        rows = [[0, 0, 1, 0.5, 4, True], [0, 0, 1, 0.5, 0], [1, 0, 1, 1, 1, False]]
        pairs = to_pairs(np.array([[[0, 0.5], [0, 1]]]), np.array([[2], [1]]))
        pairs["pair_done_probability"] = [0.5, 0]
        for body in {"gymnasium": table}, {"transitions": rows}, pairs:
            self.assert_value(
                self.solve_successfully(body | {"terminal_value": [50, 50]}), [6.5, 10]
            )

    def test_a_state_that_only_done_enters_needs_no_action(self):
        result = self.solve_successfully({"transitions": [["a", "x", "end", 1, 3, True]]})
        self.assertEqual((result["policy"], result["value"]), (["x", None], [3, 0]))
        rows = [["a", "x", "end", 0.5, 3, True], ["a", "x", "end", 0.5, 3, False]]
        self.assert_rejected(self.send({"transitions": rows}), "no_action", state="end")

    def test_unavailable_actions_are_not_checked(self):
        without_it = R.copy()
        without_it[0, POLICY[0]] = -math.inf
        expected = solve_reference(P, without_it)[1]
        broken = P.astype(object)
        broken[POLICY[0], 0] = [None, -1, 0, 0, 7]
        unknown = np.where(np.isfinite(without_it), R, math.nan)
        absent = [row for row in ROWS if row[:2] != [0, POLICY[0]]]
        for body in (
            {"P": broken, "R": without_it},
            to_json({"P": broken, "R": without_it}).replace("-Infinity", '"-Inf"'),
            {"P": broken, "R": unknown, "available": np.isfinite(without_it)},
            {"transitions": absent},
            {"transitions": absent + [[0, POLICY[0], 0, 0.3, "-Inf"]]},
            to_pairs(P, without_it),
        ):
            self.assert_value(self.solve_successfully(body), expected)
        costs = to_json({"P": broken, "R": -without_it, "objective": "min"})
        for body in costs, costs.replace("Infinity", '"Inf"'):
            self.assert_value(self.solve_successfully(body), -expected)

    def test_terminal_states_are_not_checked(self):
        model = {"P": [[0, 1], [None, 5]], "R": [1, None], "terminal_states": 1}
        result = self.solve_successfully(model | {"terminal_value": [99, 10]})
        self.assertEqual(result["policy"], [0, None])
        self.assert_value(result, [10, 10])

    def test_row_sums(self):
        for total, more, counted in (
            (1 + 1e-13, {}, 0),
            (0.999999, {}, 1),
            (7, {"normalize": True}, 1),
        ):
            result = self.solve_successfully({"P": [[total]], "R": [1]} | more)
            self.assert_value(result, [10])
            self.assertEqual(result["model"]["rows_normalized"], counted)
        self.assert_rejected(self.send({"P": [[1.000002]], "R": [1]}), "row_sum")
        self.assert_rejected(self.send({"P": [[0]], "R": [1], "normalize": True}), "row_sum")

    def test_validate_needs_no_rewards(self):
        pairs = to_pairs(P, R) | {"R": None}
        for body in {"P": P}, pairs, {"transitions": [row[:4] for row in ROWS]}:
            self.assertEqual(
                self.solve_successfully(body, task="validate")["model"]["pairs"], R.size
            )
            self.assert_rejected(self.send(body), "missing_field")


class WholeModels(FormTest):
    """Templates and stored models, beside which few model fields make sense."""

    def store(self, model):
        return {"model_id": self.daemon.post("/v1/models", to_json(model)).json["id"]}

    def test_terminal_value_beside_a_template(self):
        closing = {"terminal_value": [10, 20, 30]}
        forest = {"template": "forest"}
        for body in forest | {"horizon": 1}, {"stages": [forest]}:
            self.assert_value(self.solve_successfully(body | closing), [17.1, 25.2, 29.2])

    def test_terminal_value_beside_a_stored_model_leaves_it_unchanged(self):
        rows = [["a", "x", "b", 0.5, 1], ["a", "x", "b", 0.5, 3]]
        stored = self.store({"transitions": rows, "terminal_states": ["b"], "objective": "min"})
        closing = stored | {"terminal_value": [0, 10]}
        self.assert_value(self.solve_successfully(closing), [11, 10])
        trial = {"policies": [{"name": "only", "policy": "optimal"}], "start": "a"}
        result = self.solve_successfully(closing | trial, task="simulate")["results"][0]
        self.assertAlmostEqual(result["expected"], 11)
        self.assertAlmostEqual(result["mean"], 11, delta=0.3)
        self.assert_value(self.solve_successfully(stored), [2, 0])

    def test_incompatible_fields_are_rejected(self):
        stored = self.store(LOOP)
        self.solve_successfully(stored | {"objective": "max"})
        for name, value, code in (
            ("objective", "min", "invalid_field"),
            ("axes", "action,state,next", "invalid_field"),
            ("terminal_value", [1, 2], "shape_mismatch"),
        ):
            self.assert_rejected(self.send(stored | {name: value}), code, pointer=f"/{name}")
        self.assert_rejected(self.send(stored | {"terminal_value": [None]}), "not_finite")


class Query(FormTest):
    def test_numbers_as_people_type_them(self):
        for text in ".9", "0.90", "%2B0.9", "+.9", "9.e-1", "00.9", ".09e+1":
            self.assertEqual(
                self.daemon.post(f"/v1/solve?discount={text}", LOOP).json["discount"], 0.9
            )
        for text in "0,9", "0x1", "nan", ".", "1e999", "0" * 300:
            response = self.daemon.post(f"/v1/solve?discount={text}", LOOP)
            self.assert_rejected(response, "invalid_field", pointer="/discount")

    def test_a_repeated_key_makes_a_list(self):
        result = self.solve_successfully(
            {"P": P, "R": R}, query="include=q&at=3&include=condition&at=1,0"
        )
        self.assertEqual(result["states"], [3, 1, 0])
        self.assertLessEqual({"q", "condition"}, set(result))

    def test_a_single_value_cannot_be_given_two_ways(self):
        self.solve_successfully(LOOP, query="discount=0.9")
        response = self.send(LOOP, query="discount=0.5")
        self.assert_rejected(response, "invalid_field", "twice", pointer="/discount")

    def test_model_fields(self):
        table = to_csv([["a", "x", "007", 1, 1], ["a", "y", "007", 1, 2]])
        query = "objective=min&terminal_states=007&terminal_value=0,.5&actions=y,x"
        result = self.solve_successfully(table, CSV, query=query)
        self.assertEqual((result["states"], result["actions"]), (["a", "007"], ["y", "x"]))
        self.assert_value(result, [1.45, 0.5])
