"""Input with two readings is rejected, and each remedy in the message gives its reading."""

import io
import unicodedata

import numpy as np
import scipy.io
import scipy.sparse

from contract import SCHEMAS, collect_properties
from forms import CSV, NPZ, TITLES, FormTest, P, R, to_csv, to_npz, to_pairs, to_rows

PLAIN = to_csv(to_rows(P, R))
# Russell and Norvig's 4 x 3 world, whose rewards are by state.
CELLS = [(x, y) for x in range(1, 5) for y in range(1, 4) if (x, y) != (2, 2)]
EXITS = {(4, 3): 1, (4, 2): -1}


def make_grid_rows():
    def move(cell, dx, dy):
        target = (cell[0] + dx, cell[1] + dy)
        return target if target in CELLS else cell

    return [
        [cell, (dx, dy), move(cell, *step), probability]
        for cell in CELLS
        if cell not in EXITS
        for dx, dy in [(0, 1), (1, 0), (0, -1), (-1, 0)]
        for step, probability in [((dx, dy), 0.8), ((dy, dx), 0.1), ((-dy, -dx), 0.1)]
    ]


def make_cycle(first, second, alias=None):
    """`first` leads to `second` for 1, which leads back, under the name `alias`, for 3."""
    return [[first, "x", second, 1, 1], [second, "x", first if alias is None else alias, 1, 3]]


CYCLE_VALUE = [3.7 / 0.19, 3.9 / 0.19]


class TerminalRewards(FormTest):
    def test_the_textbook_world(self):
        rewards = [[cell, EXITS.get(cell, -0.04)] for cell in CELLS]
        world = {
            "transitions": make_grid_rows(),
            "rewards": rewards,
            "terminal_states": list(EXITS),
            "discount": 1,
            "at": [[1, 1]],
        }
        problem = self.assert_rejected(
            self.daemon.post("/v1/solve", world), "ambiguous_input", "terminal_value"
        )
        self.assertCountEqual([error["state"] for error in problem["errors"]], [[4, 3], [4, 2]])
        result = self.daemon.post(
            "/v1/solve", world | {"terminal_value": {"[4, 3]": 1, "[4,2]": -1}}
        ).json
        self.assertAlmostEqual(result["value"][0], 0.705, 3)
        self.assertEqual(result["policy"], [[0, 1]])

    def test_in_every_form(self):
        chain = np.array([[[0, 1], [0, 1]]])
        rewards = np.array([[1.0], [50.0]])
        for model, pointer in (
            ({"P": chain, "R": rewards}, "/R/1/0"),
            ({"P": chain, "R": chain * rewards}, "/R/0/1"),
            (to_pairs(chain, rewards), "/R/1"),
            ({"transitions": to_rows(chain, rewards)}, "/transitions/1"),
        ):
            with self.subTest(pointer):
                model = model | {"terminal_states": [1]}
                self.assert_rejected(
                    self.send(model), "ambiguous_input", "50", state=1, pointer=pointer
                )
                self.assert_value(self.solve_successfully(model | {"terminal_value": {}}), [1, 0])
                self.assert_value(
                    self.solve_successfully(model | {"terminal_value": {"1": 50}}), [46, 50]
                )

    def test_unambiguous_rewards(self):
        model = {"P": [[0, 1], [0, 1]], "terminal_states": [1]}
        for reward in 0, -1, None, "-Inf":
            self.assert_value(self.solve_successfully(model | {"R": [-1, reward]}), [-1, 0])
        self.solve_successfully({"template": "forest", "terminal_states": [2]})

    def test_a_sparse_export_may_repeat_its_step_reward_at_the_target(self):
        def make_chain(step_count, target_reward):
            chain = np.eye(201, k=1)[None]
            chain[0, 200, 200] = 1
            rewards = np.append(2.0 * (np.arange(200) < step_count), target_reward)
            return to_pairs(chain, rewards[:, None]) | {"terminal_states": [200]}

        result = self.solve_successfully(make_chain(100, 2))
        self.assertEqual((result["value"][99], result["value"][200]), (2, 0))
        for model in (make_chain(99, 2), make_chain(100, 3)):
            self.assert_rejected(self.send(model), "ambiguous_input", "terminal_value")

    def test_a_reward_for_a_state_that_done_enters(self):
        rows = [{"state": "a", "action": "x", "next": "goal", "p": 1, "done": True}]
        response = self.send({"transitions": rows, "rewards": [["goal", 5]]})
        self.assert_rejected(response, "ambiguous_input", "done transitions", state="goal")

    def test_a_mask_of_terminal_states(self):
        model = {"P": np.eye(3), "R": [1, 1, 1]}
        response = self.send(model | {"terminal_states": [0, 0, 1]})
        self.assert_rejected(
            response, "ambiguous_input", "true and false", pointer="/terminal_states/1"
        )
        mask = {"terminal_states": [False, False, True]}
        for request in (model | mask,), (to_npz(**model, **mask), NPZ):
            self.assert_value(self.solve_successfully(*request), [10, 10, 0])
        self.assert_rejected(self.send(model | {"terminal_states": [True]}), "shape_mismatch")


class Names(FormTest):
    def send_in_each_format(self, rows):
        return [
            self.send(to_csv(rows), CSV),
            self.send({"transitions": rows}),
            self.send(to_npz(transitions=rows), NPZ),
        ]

    def test_equivalent_spellings_are_one_state(self):
        for alias in "usé\u00a0", "\u2003usé", "usé\u200b", unicodedata.normalize("NFD", "usé"):
            for response in self.send_in_each_format(make_cycle("usé", "b", alias)):
                self.assertEqual(response.json["states"], ["usé", "b"])
                self.assert_value(response.json, CYCLE_VALUE)
            names = {"states": [alias, "b"], "at": [alias]}
            self.assert_value(
                self.solve_successfully({"transitions": make_cycle("usé", "b")} | names),
                CYCLE_VALUE[:1],
            )
            self.assert_value(
                self.solve_successfully({"transitions": make_cycle(alias, "b"), "at": [alias]}),
                CYCLE_VALUE[:1],
            )

    def test_columns_may_spell_a_number_differently(self):
        for request in (
            (to_csv(make_cycle(1, 2, "1.0")), CSV),
            (to_csv(make_cycle(1, 2, "1\u00a0")), CSV),
            ({"transitions": make_cycle(1, 2, "1")},),
        ):
            self.assert_value(self.solve_successfully(*request), CYCLE_VALUE)

    def test_similar_names_must_be_listed(self):
        for names in (
            ("worn", "Worn"),
            ("É", "é"),
            ("Ab", "aB"),
            ("run", "run."),
            ("run", "ｒｕｎ"),
            ("a b", "a\u00a0b"),
            ("1.1", "1.10"),
            ("7", "007"),
            ("*", "b"),
        ):
            with self.subTest(names):
                rows = make_cycle(*names)
                for response in self.send_in_each_format(rows):
                    self.assert_rejected(response, "ambiguous_input", "`states`")
                for table in rows, to_csv(rows):
                    result = self.solve_successfully({"transitions": table, "states": names})
                    self.assert_value(result, CYCLE_VALUE)
                response = self.send({"transitions": [[0, name, 0, 1, 0] for name in names]})
                self.assert_rejected(response, "ambiguous_input", "`actions`")
        self.assert_rejected(self.send({"transitions": make_cycle(1, "1")}), "ambiguous_input")
        self.solve_successfully({"transitions": make_cycle(1, "1"), "states": [1, "1"]})
        response = self.send({"transitions": to_csv(make_cycle("1.1", "1.10")), "states": [1.1]})
        self.assert_rejected(response, "ambiguous_input", line=2)

    def test_a_variant_that_is_only_a_next_state(self):
        rows = make_cycle("end", "b", "End")
        self.assert_rejected(
            self.send({"transitions": rows}), "no_action", 'mean "end"', state="End"
        )
        self.assert_rejected(
            self.send({"transitions": rows, "terminal_states": "End"}), "ambiguous_input"
        )

    def test_a_blank_name(self):
        response = self.send(to_csv([["a", "x", "a", 1, 0], ["a", "\u00a0", "a", 1, 0]]), CSV)
        self.assert_rejected(response, "missing_field", "whitespace", line=3)


class CsvStructure(FormTest):
    def test_a_row_above_the_header(self):
        for row in "0,0,0,1,5", '"a,b",x,c,50%,$5', "a,x,b,1/2,(3)":
            response = self.send(f"Pumps\n{row}\n\n{PLAIN}", CSV)
            self.assert_rejected(response, "ambiguous_input", "line 4", line=2)

    def test_a_field_above_the_header(self):
        requests = [schema for name, schema in SCHEMAS.items() if name.endswith("Request")]
        fields = {field for schema in requests for field in collect_properties(schema)} - {"id"}
        self.assertGreater(len(fields), 30)
        for line in [f"{field},1" for field in fields] + ["Terminal states;3", "# discount: 0.5"]:
            self.assert_rejected(self.send(f"{line}\n{PLAIN}", CSV), "ambiguous_input", line=1)

    def test_notes_above_the_header_are_skipped(self):
        for note in (
            "Transitions of the pump",
            "Source,Cost centre",
            "State,Action",
            'A 12" pipe',
            "Policy: as agreed in May",
            "Exported,2026-05-01,by,finance",
        ):
            with self.subTest(note):
                self.assert_solution(f"{note}\n{PLAIN}", CSV)

    def test_a_stray_quote(self):
        for note in '"Cheap" option', '12" pipe', '"open':
            rows = [
                ["a", "x", "a", 1, 1, "ok"],
                ["a", "y", "a", 1, 1, note],
                ["a", "z", "a", 1, 50, "best"],
                ["a", "w", "a", 1, 2, '"old, slow"'],
            ]
            response = self.send(to_csv(rows, [*TITLES, "note"]), CSV)
            self.assert_rejected(response, "malformed_body", "quote", line=3, column=6)


class Advice(FormTest):
    def test_rates_are_not_to_be_normalized(self):
        rows = [["a", "x", "a", 3, 1]]
        self.assert_rejected(self.send(to_csv(rows), CSV), "row_sum", "rates in continuous time")
        for query in "", "columns={}":
            response = self.send(to_csv(rows, [*TITLES[:3], "rate", "reward"]), CSV, query=query)
            self.assert_rejected(response, "unknown_field", "uniformize")

    def test_an_unknown_column_may_be_a_reward_or_a_cost(self):
        response = self.send(PLAIN.replace("reward", "penalty"), CSV)
        self.assert_rejected(response, "unknown_field", "reward (maximized), cost (minimized)")
        response = self.send(PLAIN.replace("reward", "total_cost"), CSV)
        self.assert_rejected(response, "unknown_field", 'Did you mean "cost"?')

    def test_other_formats_are_named(self):
        def save(write):
            file = io.BytesIO()
            write(file)
            return file.getvalue()

        for body, detail_text in (
            (save(lambda file: scipy.io.savemat(file, {"P": P})), ".mat"),
            ("2 2 3\n0 0 0 0.5\n0 0 1 0.5\n1 0 1 1\n", ".tra"),
            ("mdp\n0 0 0 1\n", ".tra"),
            (save(lambda file: np.savetxt(file, P[0])), "savetxt"),
            (PLAIN.replace(",", " "), "separated by spaces"),
        ):
            for headers in None, CSV:
                with self.subTest(detail_text, headers=headers):
                    self.assert_rejected(self.send(body, headers), "malformed_body", detail_text)
        self.assert_rejected(self.send(PLAIN), "malformed_body", "--format csv")
        matrix = save(lambda file: scipy.sparse.save_npz(file, scipy.sparse.csr_matrix(P[0])))
        self.assert_rejected(self.send(matrix, NPZ), "malformed_body", "save_npz")
        thirds = to_npz(P=np.full((3, 3), 1 / 3, np.float16), R=np.ones(3))
        self.assert_rejected(self.send(thirds, NPZ), "row_sum", "float16")

    def test_a_suggested_field_comes_with_its_caveat(self):
        for field, detail_text in ("costs", '"objective": "min"'), ("discount_rate", "1 / (1 + r)"):
            self.assert_rejected(self.send({"P": P, field: 0.05}), "unknown_field", detail_text)
