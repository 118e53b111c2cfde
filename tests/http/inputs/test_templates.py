"""The catalogue, and every template but the inventory, against published or plain solutions."""

import itertools

import jsonschema
import numpy as np
from harness import FOREST_VALUE, Daemon, DaemonTest

INVENTORY = {
    "demand": {"poisson": 4},
    "unmet_demand": "backorder",
    "holding_cost": 1,
    "shortage_cost": 9,
}


class TemplateTest(DaemonTest):
    def solve(self, template, parameters, **options):
        response = self.daemon.post(
            "/v1/solve", {"template": template, "parameters": parameters, **options}
        )
        self.assertEqual(response.status, 200, response.body)
        return response.json

    def index_by_state(self, response, field):
        return dict(zip(response["states"], response[field]))

    def assert_rejected(self, template, parameters, code, pointer, words=""):
        request = {"template": template, "parameters": parameters, "discount": 0.9}
        problem = self.daemon.post("/v1/solve", request).json
        self.assertEqual(problem.get("code"), code, problem)
        self.assertEqual(problem["errors"][0].get("pointer"), pointer, problem)
        self.assertIn(words, problem["detail"])


class Catalogue(TemplateTest):
    def test_every_example_fits_its_schema_and_solves(self):
        templates = self.daemon.get("/v1/templates").json["templates"]
        names = [template["name"] for template in templates]
        self.assertEqual(names, ["inventory", "forest", "random", "gridworld", "racetrack"])
        for template in templates:
            schema = template["parameters"]
            jsonschema.Draft202012Validator.check_schema(schema)
            example = schema["examples"][0]
            jsonschema.validate(example, schema)
            defaults = {
                name: part["default"]
                for name, part in schema["properties"].items()
                if "default" in part
            }
            self.assertEqual(
                self.solve(template["name"], example, discount=0.9)["value"],
                self.solve(template["name"], defaults | example, discount=0.9)["value"],
            )

    def test_parameters_as_r_and_octave_write_them(self):
        plain = self.solve("inventory", INVENTORY | {"order_quantities": [8]}, discount=0.9)
        boxed = {name: [value] for name, value in INVENTORY.items()}
        boxed |= {"demand": {"poisson": [4.0]}, "order_quantities": 8, "max_stock": None}
        self.assertEqual(self.solve("inventory", boxed, discount=0.9)["value"], plain["value"])
        self.assertEqual(self.solve("forest", [], discount=0.9)["policy"], [0, 0, 0])

    def test_bad_parameters_are_named(self):
        self.assert_rejected("forrest", {}, "invalid_field", "/template", "forest")
        self.assert_rejected("forest", 3, "invalid_field", "/parameters")
        for template, parameters, code, name, words in [
            ("forest", {"state": 4}, "unknown_field", "state", "Did you mean states?"),
            ("forest", {"a/b": 4}, "unknown_field", "a~1b", "cut_reward"),
            ("forest", {"states": 2.5}, "invalid_field", "states", "whole number"),
            ("forest", {"states": 1e12}, "invalid_field", "states", "2147483647"),
            ("forest", {"fire_probability": 10}, "invalid_field", "fire_probability", "0 to 1"),
            ("forest", {"cut_reward": float("nan")}, "not_finite", "cut_reward", ""),
            ("random", {"successors": 11}, "invalid_field", "successors", "states"),
            ("gridworld", {}, "missing_field", "map", ""),
            ("gridworld", {"map": ""}, "invalid_field", "map", "rows"),
            ("gridworld", {"map": ["..", "."]}, "shape_mismatch", "map", "row 1"),
            ("gridworld", {"map": ["..", ".█"]}, "invalid_field", "map", '"█" in row 1, column 1'),
            ("gridworld", {"map": ["..", 3]}, "invalid_field", "map/1", "string"),
            ("gridworld", {"map": "##"}, "invalid_field", "map", "walls"),
            ("gridworld", {"map": ".CG"}, "invalid_field", "map", "one S"),
            ("racetrack", {"map": "S#F"}, "invalid_field", "map", "finish"),
            ("racetrack", {"map": "#F"}, "invalid_field", "map", "start"),
        ]:
            with self.subTest(parameters):
                self.assert_rejected(template, parameters, code, f"/parameters/{name}", words)

    def test_oversized_parameters_are_rejected(self):
        many_periods = {"demand": None, "demand_by_period": [{"poisson": 500}] * 5000}
        with Daemon("--max-request-memory", "200M") as daemon:
            for template, parameters in [
                ("forest", {"states": 2_000_000_000}),
                ("forest", {"states": 100_000_000}),
                ("random", {"states": 1_000_000}),
                ("random", {"states": 100_000, "actions": 100_000, "successors": 1}),
                ("racetrack", {"map": ["S" + "." * 300 + "F"] * 300, "max_speed": 100}),
                ("inventory", INVENTORY | {"demand": {"poisson": 1e6}}),
                ("inventory", INVENTORY | {"demand": {"poisson": 1e6}, "lead_time": 1000}),
                ("inventory", INVENTORY | {"order_cost": 1e30}),
                ("inventory", INVENTORY | {"max_stock": 10_000_000}),
                ("inventory", INVENTORY | many_periods),
            ]:
                response = daemon.post(
                    "/v1/validate", {"template": template, "parameters": parameters}
                )
                self.assertEqual(response.json.get("code"), "too_large", response.body)


class Forest(TemplateTest):
    def test_defaults_are_those_of_mdptoolbox(self):
        np.testing.assert_allclose(self.solve("forest", None, discount=0.9)["value"], FOREST_VALUE)

    def test_equals_its_dense_form(self):
        size, fire = 7, 0.3
        moves = np.zeros((2, size, size))
        moves[0, range(size), np.minimum(np.arange(size) + 1, size - 1)] = 1 - fire
        moves[:, :, 0] += [[fire], [1]]
        rewards = [[0, 0]] + [[0, 1]] * (size - 2) + [[9, 5]]
        options = {"discount": 0.8, "index_base": 1, "include": ["q"]}
        dense = self.daemon.post("/v1/solve", {"P": moves.tolist(), "R": rewards, **options}).json
        parameters = {"states": size, "wait_reward": 9, "cut_reward": 5, "fire_probability": fire}
        response = self.solve("forest", parameters, **options)
        np.testing.assert_allclose(response["q"], dense["q"], atol=1e-7)
        self.assertEqual(response["policy"], dense["policy"])


class Random(TemplateTest):
    def test_shape_and_seed(self):
        def solve(**parameters):
            return self.solve("random", {"states": 30, "actions": 4, **parameters}, discount=0.9)

        self.assertEqual(solve()["model"]["transitions"], 30 * 4 * 30)
        self.assertEqual(solve(successors=7)["model"]["transitions"], 30 * 4 * 7)
        self.assertEqual(solve()["model"]["rows_normalized"], 0)
        self.assertEqual(solve(seed=5)["value"], solve(seed=5)["value"])
        self.assertNotEqual(solve(seed=5)["value"], solve(seed=6)["value"])


class Gridworld(TemplateTest):
    def test_the_four_by_three_world_of_russell_and_norvig(self):
        response = self.solve("gridworld", {"map": ["...G", ".#.H", "S..."]}, discount=1)
        published = [0.812, 0.868, 0.918, 1, 0.762, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
        np.testing.assert_allclose(response["value"], published, atol=5e-4)
        self.assertEqual(
            response["policy"],
            ["right"] * 3 + [None, "up", "up", None, "up"] + ["left"] * 3,
        )
        self.assertEqual(response["states"][4:6], ["1,0", "1,2"])

    def test_the_cliff_walk_of_sutton_and_barto(self):
        parameters = {
            "map": ["." * 12] * 3 + ["S" + "C" * 10 + "G"],
            "step_reward": -1,
            "goal_reward": 0,
            "hazard_reward": -100,
            "slip_probability": 0,
        }
        response = self.solve("gridworld", parameters, discount=1, include=["q"])
        np.testing.assert_allclose(self.index_by_state(response, "q")["3,0"], [-13, -113, -14, -14])

    def test_frozen_lake_reaches_its_goal_14_times_in_17(self):
        parameters = {"step_reward": 0, "hazard_reward": 0, "slip_probability": 2 / 3}
        for drawing in (["SFFF", "FHFH", "FFFH", "HFFG"], "\r\nsfff \r\nfhfh\r\nfffh\r\nhffg\r\n"):
            response = self.solve("gridworld", parameters | {"map": drawing}, discount=1)
            self.assertAlmostEqual(response["value"][0], 14 / 17)


class Racetrack(TemplateTest):
    def test_a_straight_takes_the_moves_of_full_acceleration(self):
        for max_speed, moves in ((5, 4), (2, 6), (1, 10)):
            parameters = {"map": "S" + "." * 9 + "F", "max_speed": max_speed, "slip_probability": 0}
            response = self.solve("racetrack", parameters, discount=1)
            self.assertAlmostEqual(self.index_by_state(response, "value")["0,0,0,0"], moves)
            self.assertEqual(self.index_by_state(response, "policy")["0,0,0,0"], "0,1")

    def test_a_slip_keeps_the_speed_and_a_crash_restarts(self):
        parameters = {"map": "S.F", "max_speed": 1, "slip_probability": 0.2}
        response = self.solve("racetrack", parameters, discount=1, include=["q"])
        from_start = 1 / 0.8 + 1
        self.assertAlmostEqual(self.index_by_state(response, "value")["0,0,0,0"], from_start)
        swerve = self.index_by_state(response, "q")["0,1,0,1"][response["actions"].index("1,0")]
        self.assertAlmostEqual(swerve, 1 + 0.8 * from_start)

    def test_values_satisfy_the_bellman_equation_of_a_reference_model(self):
        track = ["##...F", "#....F", "...###", "SSS###"]
        parameters = {"map": track, "max_speed": 2, "slip_probability": 0.3}
        value = self.index_by_state(self.solve("racetrack", parameters, discount=1), "value")
        restart = np.mean([value[f"3,{column},0,0"] for column in range(3)])

        def compute_next_state(location, speed):
            steps = max(abs(speed))
            here = location
            for step in range(1, steps + 1):
                here = location + np.sign(speed) * ((2 * abs(speed) * step + steps) // (2 * steps))
                mark = track[here[0]][here[1]] if 0 <= here[0] < 4 and 0 <= here[1] < 6 else "#"
                if mark in "#F":
                    return restart if mark == "#" else 0
            return value[",".join(map(str, [*here, *speed]))]

        for name, moves in value.items():
            location, speed = np.array(name.split(","), int).reshape(2, 2)
            changes = itertools.product((-1, 0, 1), repeat=2)
            best = min(
                compute_next_state(location, (speed + change).clip(-2, 2)) for change in changes
            )
            self.assertAlmostEqual(
                moves, 1 + 0.7 * best + 0.3 * compute_next_state(location, speed), places=6
            )

    def test_no_speed_jumps_a_wall(self):
        self.assert_rejected("racetrack", {"map": "S.....#F"}, "invalid_field", "/parameters/map")
