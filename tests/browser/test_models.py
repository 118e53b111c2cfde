"""Each way of giving the page a model, and what it says when one is rejected."""

import io
import json

import numpy as np
from browser import PageTest
from harness import FOREST, FOREST_VALUE, ROOT
from selenium.webdriver import Keys

TABLE = """state;action;next;probability;reward
low;wait;low;1;1
low;work;high;1;0
high;wait;high;1;2
"""


def encode_npz(**arrays):
    saved = io.BytesIO()
    np.savez(saved, **arrays)
    return saved.getvalue()


class Models(PageTest):
    def test_opens_with_an_example_solved(self):
        example = (ROOT / "api/examples/maintenance.json").read_bytes()
        response = self.daemon.post("/v1/solve", example).json
        self.assertEqual(self.get_column("#states", 0), ["new", "worn", "old", "broken"])
        self.assertEqual(self.get_column("#states", 1), ["run", "run", "repair", "repair"])
        self.assert_shown(self.get_column("#states", 2), response["value"])
        self.assertEqual(
            [point["y"] for point in self.get_chart_series("value-chart")[0]], response["value"]
        )
        self.assertLessEqual(response["error_bound"], float(self.get_text("#verdict").split()[-1]))

    def test_every_quick_example_is_solved(self):
        for title in ("A small shop", "Warehouse stock", "A selling season", "Gridworld"):
            with self.subTest(title):
                self.choose("#example", title)
                self.assertIn("Solved", self.get_text("#verdict"), self.get_text("#problem"))
                self.assertIn("best", self.get_text("#state-detail"))

    def test_every_template_is_solved_from_its_form(self):
        self.click("#model-kind [value=template]")
        self.wait_until_idle()
        for template in self.daemon.get("/v1/templates").json["templates"]:
            with self.subTest(template["name"]):
                self.choose("#template", template["name"].capitalize())
                self.assertIn("Solved", self.get_text("#verdict"), self.get_text("#problem"))
                self.wait_for("#call", f'"template": "{template["name"]}"')

    def test_inventory_form_gives_the_published_policy(self):
        self.click("#model-kind [value=template]")
        self.wait_until_idle()
        self.choose("#template", "Inventory")
        self.choose("#criterion", "Average")
        self.run_script("document.querySelector('#template-fields details').open = true")
        self.choose("[name=unmet_demand]", "backorder")
        numbers = dict(poisson=6, holding_cost=1, shortage_cost=4, order_cost=5, unit_cost=0)
        for name, number in numbers.items():
            self.type(f"#template-fields [name={name}]", str(number))
        self.click("#template-panel button")
        self.wait_until_idle()
        self.assertEqual(self.get_text("#summary-rule"), "When stock is 4 or less, order up to 10.")
        self.assertIn("8.0341", self.get_texts("#summary dd"))

    def test_pasted_json_sets_the_controls(self):
        self.paste(FOREST | {"method": "value_iteration", "index_base": 1})
        self.assert_shown(self.get_column("#states", 2), FOREST_VALUE)
        self.assertEqual(self.get_column("#states", 0), ["1", "2", "3"])
        self.assertEqual(self.find("#discount").get_property("value"), "0.9")
        self.assertIn("value iteration", self.get_text("#facts"))

    def test_json_as_python_and_r_write_it(self):
        model = FOREST | {"R": [[0, 0], [0, 1], [-np.inf, 2]], "discount": [0.9], "tolerance": 1e-9}
        self.drop("model.json", "\ufeff" + json.dumps(model, indent=1).replace("\n", "\r\n"))
        self.assertEqual(self.get_column("#states", 1), ["0", "0", "1"])
        self.click("#states [name=state-2]")
        self.wait_for("#state-detail", "1 action cannot be taken here")

    def test_matlabs_axis_order_needs_no_index_base(self):
        model = FOREST | {"P": np.transpose(FOREST["P"], (1, 2, 0)).tolist()}
        for name, content in (
            ("model.json", json.dumps(model)),
            ("model.npz", encode_npz(**model)),
        ):
            with self.subTest(name):
                self.drop(name, content)
                self.click("#states [name=state-2]")
                self.wait_until_idle()
                self.assert_shown(self.get_column("#state-detail", 1)[:1], FOREST_VALUE[2:])
                self.edit_policy("0", "2", "1")
                self.assert_shown(
                    self.get_column("#states", 4), np.subtract(FOREST_VALUE, [0, 1, 2])
                )

    def test_dropped_csv(self):
        self.drop("it's a table.CSV", TABLE)
        self.assertEqual(self.get_rows("#states"), [["low", "work", "38"], ["high", "wait", "40"]])
        self.edit_policy("low", "", "wait")
        self.assertEqual(self.get_column("#states", 4), ["18", "0"])

    def test_npz_keeps_its_own_discount_or_takes_the_sliders(self):
        self.drop("with.npz", encode_npz(**FOREST))
        self.assert_shown(self.get_column("#states", 2), FOREST_VALUE)
        self.assertEqual(self.find("#discount").get_property("value"), "0.9")
        self.choose("#criterion", "Average")
        self.assert_shown(self.get_texts("#summary dd"), [3.24])
        self.edit_policy("0", "2", "1")
        self.assert_shown(self.get_column("#states", 5), [3.24] * 3)
        self.assertEqual(len(self.get_rows("#returns")), 2, self.get_text("#compare-problem"))

        (self.directory / "without.npz").write_bytes(encode_npz(P=[[1.0]], R=[2.0]))
        self.choose("#criterion", "Discounted")
        self.find("#file").send_keys(str(self.directory / "without.npz"))
        self.wait_for("#facts", "1 state ")
        self.assertEqual(self.get_column("#states", 2), ["40"])

    def test_each_error_is_shown_with_its_location(self):
        rows = [[[0.5, 0.4, 0], [0, 1, 0], [0, 0.2, 0.2]]]
        model = {"P": rows, "R": [0, 0, 0], "states": ["a", "b", "c"], "discount": 0.9}
        errors = self.daemon.post("/v1/solve", model).json["errors"]
        self.paste(model)
        shown = self.get_texts("#problem li")
        self.assertEqual((len(shown), len(errors)), (2, 2))
        for text, error in zip(shown, errors):
            for part in (error["pointer"], f'state "{error["state"]}"', error["detail"]):
                self.assertIn(part, text)
        self.assertEqual(self.get_texts("#states"), [])

    def test_a_tables_error_names_its_line(self):
        self.drop("table.csv", TABLE.replace("high;1;0", "high;most;0"))
        self.assertIn("line 3", self.get_text("#problem .place"))

    def test_a_stored_model_with_periods_sets_the_criterion(self):
        stages = [{"P": [[1]], "R": [reward]} for reward in (1, 2, 4)]
        self.paste({"model_id": self.daemon.post("/v1/models", {"stages": stages}).json["id"]})
        self.assertEqual(self.get_column("#states", 2), ["7"])
        self.find("#discount").send_keys(Keys.BACKSPACE, "0.5", Keys.ENTER)
        self.wait_until_idle()
        self.assertEqual(self.get_column("#states", 2), ["3"])

    def test_a_contradiction_is_rejected_and_not_resolved_by_the_page(self):
        self.paste(FOREST | {"criterion": "average"})
        self.assertIn("/discount", self.get_text("#problem .place"))

    def test_a_syntax_error_is_located_in_the_users_text(self):
        for text in ('{"discount": 0.9,\n\n\n\n"R": [1],\n"P": [[1,,]]}', '\n\n\n\n\n{"P": "'):
            with self.subTest(text):
                self.paste(text)
                self.assertIn("malformed_body", self.get_text("#problem"))
                self.assertIn("line 6", self.get_text("#problem li"))

    def test_bad_options_reach_the_server_unchanged(self):
        for bad in ({"discount": 1.5}, {"discount": "high"}, {"method": "best"}, {"discont": 1}):
            with self.subTest(bad):
                self.paste(FOREST | bad)
                self.assertIn(f"/{next(iter(bad))}", self.get_text("#problem .place"))
