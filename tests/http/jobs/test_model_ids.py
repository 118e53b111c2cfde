"""A stored model's id hashes its internal arrays. Users keep ids, so they must never change."""

import gzip

import numpy as np

from forms import CSV, NPZ, to_csv, to_json, to_npz
from harness import FOREST, DaemonTest
from stores import upload_model

P, R = FOREST["P"], FOREST["R"]
ROWS = [
    ["new", "run", "new", 0.7, 5],
    ["new", "run", "worn", 0.3, 4],
    ["new", "fix", "new", 1, -1],
    ["worn", "run", "worn", 1, 2],
    ["worn", "fix", "new", 1, -3],
]
TITLES = ("state", "action", "next", "probability", "reward")
PAIRS = {
    "pair_state": [1, 0, 0],
    "pair_action": [0, 1, 0],
    "R": [1.5, -2, 3],
    "P_indptr": [0, 2, 3, 5],
    "P_indices": [1, 0, 1, 0, 1],
    "P_data": [0.25, 0.75, 1, 0.75, 0.25],
}
GYMNASIUM = {
    "0": {"0": [[0.5, 0, 1, False], [0.5, 1, 0, True]], "1": [[1, 1, 0, False]]},
    "1": {"0": [[1, 0, 2, False]]},
}
INVENTORY = {"demand": {"poisson": 4}, "holding_cost": 1, "shortage_cost": 9, "order_cost": 6}


def make_template(name, **parameters):
    return {"template": name, "parameters": parameters}


# By name: the fields, or the body and its headers.
MODELS = {
    "dense": {"P": P, "R": R},
    "dense_by_state": {"P": np.transpose(P, (1, 0, 2)), "R": R, "axes": "state,action,next"},
    "dense_named": {"P": P, "R": R, "states": ["a", "b", 7], "actions": ["wait", "cut"]},
    "dense_minimized": {"P": P, "R": R, "objective": "min", "index_base": 1},
    "dense_outcome_rewards": {"P": P, "R": np.arange(18).reshape(2, 3, 3)},
    "dense_normalized": {"P": np.multiply(P, 3), "R": R, "normalize": True},
    "dense_terminal": {"P": P, "R": R, "terminal_states": [2], "terminal_value": [0, 0, 5]},
    "chain": {"P": P[0], "R": [1, 2, 3]},
    "pairs": PAIRS,
    "table_rows": {"transitions": ROWS},
    "table_records": {"transitions": [dict(zip(TITLES, row)) for row in ROWS[::-1]]},
    "table_numbers": {"transitions": [[10, 0, 2.5, 1, 1], [2.5, 0, 10, 1, 0]]},
    "gymnasium": {"gymnasium": GYMNASIUM},
    "stages": {"stages": [{"P": P, "R": R}, {"P": P, "R": [1, 2, 3]}]},
    "forest": make_template("forest", states=6),
    "random": make_template("random", states=9, actions=3, seed=4),
    "gridworld": make_template("gridworld", map=["S..", "..F"]),
    "racetrack": make_template("racetrack", map=["S..", "..F"]),
    "inventory_lost": make_template("inventory", unmet_demand="lost", **INVENTORY),
    "inventory_backorder": make_template(
        "inventory", unmet_demand="backorder", lead_time=2, **INVENTORY
    ),
    "csv": (to_csv(ROWS), CSV),
    "npz_dense": (to_npz(P=P, R=R), NPZ),
    "npz_pairs": (to_npz(**PAIRS), NPZ),
    "gzip": (gzip.compress(to_json(PAIRS).encode()), {"Content-Encoding": "gzip"}),
}

EXPECTED_IDS = {
    "dense": "bd8a89820fabad9e4a6d7ada74e4d7824505e1c3d6665c1d5063f6fdf2a34190",
    "dense_by_state": "dc45e629ddb43a56ad6a3c309e86d065823a164fdd81746c3cb947c293d52762",
    "dense_named": "80c203cba41472b5e701d42124b6cf04d9ff57c11dae81ad132effb2e402ee1a",
    "dense_minimized": "5f1d059f0eb131aa4c071bef238fa37dfe81fdbc132f456fad302975b3d4084e",
    "dense_outcome_rewards": "4b6d67cda6fe17fbde2de89701bc8755ec9a14dbb16b2a9a47ecb9af20b20cea",
    "dense_normalized": "019868e9cc321b36f608df953cfc3f375235f08b90abeee7969f0a48d2a017e9",
    "dense_terminal": "3f92b85b94ea819368513539c866a8723fcda2c83f81c71b97074dce3d36fa30",
    "chain": "32fda5db1a361c0b1f91aee0164029d8d578e1b78185d8081cc7811b3e4e2aab",
    "pairs": "8b18deac3764721bf691dd45acc2113be64a247c37239198f3c8370e68bf5879",
    "table_rows": "a43372cb0675071a86494289aa19bfb9695186e27a36c0dbc91760f9bbf6bcbf",
    "table_records": "593ba7895dd8356ecfe1907dd3f22c8cf5e0a30b7c7d118fb0539ddd3c64459b",
    "table_numbers": "be51c848ef7ee38319e767ff75262c144c8ce9364003ba9994b917ee2c2b4443",
    "gymnasium": "1933551c04b6535c8b31f0b584f75ae42529956d68d5163cedf8ed5a8e48cbde",
    "stages": "d6ee1dff0f57ef211728ad762df4e29a9fd6de9e74005242e52235ea75ee54d3",
    "forest": "5fa7365b562551e859dc8460e2dcb4e58375da35056436a81743a1ad184f1d0d",
    "random": "2634c18816195a0e459d6e4974f047e6dc4468f7b4b0873722d94893bea26422",
    "gridworld": "c638dbb06a8beea5ac2005677e35ec7be472dc79b15fcc79ee6f8e6e1c1b34e9",
    "racetrack": "6c55a10473729fa2a2e5ea358536a555fe05bdf1ba44843625dd3e84760b43eb",
    "inventory_lost": "c98210fa883c62eb4c1a8c9cb61ddcd6bbe7324f57692038e82d7440c522366d",
    "inventory_backorder": "db208818bf7ec088e154a3dd3f20463d0a9c6efea0ed7f519b5bd9bb96481f22",
    "csv": "a43372cb0675071a86494289aa19bfb9695186e27a36c0dbc91760f9bbf6bcbf",
    "npz_dense": "bd8a89820fabad9e4a6d7ada74e4d7824505e1c3d6665c1d5063f6fdf2a34190",
    "npz_pairs": "8b18deac3764721bf691dd45acc2113be64a247c37239198f3c8370e68bf5879",
    "gzip": "8b18deac3764721bf691dd45acc2113be64a247c37239198f3c8370e68bf5879",
}


class ModelIds(DaemonTest):
    def test_ids_are_those_of_the_first_release(self):
        for name, model in MODELS.items():
            with self.subTest(name):
                body, headers = (to_json(model), None) if isinstance(model, dict) else model
                self.assertEqual(
                    upload_model(self.daemon, body, headers=headers), EXPECTED_IDS[name]
                )
