"""Model fields beside a template or a stored model mean what they do beside its data."""

from contract import ContractTest, omit_fields
from harness import FOREST, FOREST_VALUE

TEMPLATE = {"template": "forest"}
DENSE = omit_fields(FOREST, "discount")
MASK = [[True, True], [True, True], [False, True]]
COSTS = {
    "transitions": [
        ["a", "walk", "b", 0.5, 1],
        ["a", "walk", "c", 0.5, 3],
        ["a", "run", "end", 0.5, 9, True],
        ["a", "run", "a", 0.5, -2],
        ["b", "walk", "c", 1, 2],
        ["c", "walk", "end", 1, 5],
    ],
    "terminal_states": ["end"],
    "terminal_value": [1, 2, -3, 4],
    "objective": "min",
}
ENDING = {"transitions": [["a", "x", "b", 1, 1], ["b", "x", "b", 1, 1, True]]}
SHOP = {
    "template": "inventory",
    "parameters": {
        "demand_by_period": [{"pmf": [0.5, 0.5]}, {"pmf": [0, 1]}],
        "unmet_demand": "lost",
        "holding_cost": 1,
        "shortage_cost": 4,
        "max_stock": 1,
    },
}


class Changes(ContractTest):
    def store_model(self, model):
        return {"model_id": self.daemon.post("/v1/models", model).json["id"]}

    def assert_same_solution(self, request, reference, **options):
        found, expected = (self.run_task("solve", each | options) for each in (request, reference))
        self.assert_close(found["value"], expected["value"])
        for name in ("policy", "states", "actions"):
            self.assertEqual(found.get(name), expected.get(name))

    def test_each_field(self):
        for built in (TEMPLATE, self.store_model(DENSE)):
            for change in (
                {"actions": ["wait", "cut"]},
                {
                    "states": ["young", "grown", "old"],
                    "terminal_states": "old",
                    "terminal_value": {},
                },
                {"available": MASK, "normalize": True},
                {"terminal_states": [2], "terminal_value": [0, 1, 50]},
            ):
                with self.subTest(built=built, change=change):
                    self.assert_same_solution(built | change, DENSE | change, discount=0.9)
                    self.assert_same_solution(
                        {"stages": [built] * 3} | change, DENSE | change, horizon=3
                    )
            self.assert_close(self.run_task("solve", built, discount=0.9)["value"], FOREST_VALUE)

    def test_a_changed_model_keeps_its_objective_terminations_and_outcome_rewards(self):
        changed = self.store_model(COSTS) | {"terminal_states": ["c"]}
        direct = COSTS | {"terminal_states": ["c", "end"]}
        self.assert_same_solution(changed, direct, discount=1)
        self.assert_same_solution(changed, direct, horizon=1)
        trial = {"discount": 1, "start": "a", "policies": [{"policy": "random"}]}
        found, expected = (
            self.run_task("simulate", m | trial)["results"][0] for m in (changed, direct)
        )
        for name in ("expected", "mean", "std_error"):
            self.assertAlmostEqual(found[name], expected[name])

    def test_every_period_of_a_template_is_changed(self):
        response = self.run_task("solve", SHOP, available=[[True, False]] * 2)
        self.assert_close(response["value"], [0.5 * 4 + 4, 0.5 * 1 + 0.5 * 4])
        self.assertNotIn("summary", response)

    def test_a_changed_model_can_be_stored(self):
        change = {"actions": ["wait", "cut"], "available": MASK}
        self.assert_same_solution(self.store_model(TEMPLATE | change), DENSE | change, discount=0.9)

    def test_rejections(self):
        named = self.store_model(COSTS)
        for code, pointer, request in (
            ("shape_mismatch", "/states", TEMPLATE | {"states": ["young", "old"]}),
            ("shape_mismatch", "/actions", named | {"actions": ["run", "walk"]}),
            ("no_action", "/available/1", TEMPLATE | {"available": [[1, 1], [0, 0], [1, 1]]}),
            ("no_action", "/available/0", self.store_model(ENDING) | {"available": [[0], [1]]}),
            ("unknown_name", "/terminal_states/0", named | {"terminal_states": ["d"]}),
        ):
            problem = self.expect_error(code, "solve", request, discount=0.9)
            self.assertEqual(problem["errors"][0]["pointer"], pointer)

    def test_a_model_with_no_pairs_left_can_be_posted_again(self):
        stopped = {"terminal_states": [0, 1, 2], "terminal_value": [1, 2, 3]}
        sparse = self.run_task("validate", TEMPLATE | stopped, include="sparse_model")[
            "sparse_model"
        ]
        self.assert_same_solution(sparse, DENSE | stopped, discount=0.9)
