"""Models on which inexact evaluations cycle, or policies are nearly singular."""

import numpy as np
import scipy.sparse

from harness import DaemonTest


def make_slow_moving_inventory(**parameters):
    """Small orders and a large order cost: one policy lets the backlog stand, another drifts up."""
    costs = {"unmet_demand": "backorder", "holding_cost": 1, "shortage_cost": 1}
    return {"template": "inventory", "parameters": costs | {"demand": {"poisson": 1}} | parameters}


SLOW_MOVERS = [
    make_slow_moving_inventory(order_cost=300, order_quantities=[2, 5]),
    make_slow_moving_inventory(order_cost=64, unit_cost=10, max_order=4),
    make_slow_moving_inventory(order_cost=300, unit_cost=2, shortage_cost=4, max_order=3),
]


def make_river_swim(states):
    """Swimming upstream pays only at the far end, which plain improvements reach cell by cell."""
    rows = []
    for s in range(states):
        back, on = max(s - 1, 0), min(s + 1, states - 1)
        rows.append([s, 0, back, 1, 0.005 * (s == 0)])
        rows += [[s, 1, t, p, int(s == on)] for t, p in ((back, 0.05), (s, 0.6), (on, 0.35))]
    return {"transitions": rows}


class HardModels(DaemonTest):
    def solve(self, request):
        response = self.daemon.post("/v1/solve", request | {"include": ["sparse_model"]})
        self.assertEqual(response.status, 200, response.body[:300])
        return response.json

    def compute_residuals(self, solution, discount):
        """backup - value, worked out here from the model."""
        model, value = solution["sparse_model"], np.array(solution["value"])
        rows = scipy.sparse.csr_matrix(
            (model["P_data"], model["P_indices"], model["P_indptr"]),
            shape=(len(model["R"]), len(value)),
        )
        best = np.minimum if solution["model"]["objective"] == "min" else np.maximum
        first = np.searchsorted(model["pair_state"], np.arange(len(value)))
        return best.reduceat(model["R"] + discount * (rows @ value), first) - value

    def test_auto_converges_near_discount_one(self):
        for model in SLOW_MOVERS:
            solution = self.solve(model | {"discount": 0.99999, "max_iterations": 200})
            self.assertLess(np.abs(self.compute_residuals(solution, 0.99999)).max(), 1e-7)

    def test_average_reward_survives_singular_policies(self):
        for model in SLOW_MOVERS:
            for method in "auto", "policy_iteration", "value_iteration":
                solution = self.solve(model | {"criterion": "average", "method": method})
                np.testing.assert_allclose(
                    self.compute_residuals(solution, 1), solution["gain"], atol=1e-7
                )

    def test_auto_does_not_cross_a_long_chain_cell_by_cell(self):
        solution = self.solve(make_river_swim(2000) | {"discount": 0.9999, "max_iterations": 100})
        self.assertLess(np.abs(self.compute_residuals(solution, 0.9999)).max(), 1e-9)
        self.assertEqual(set(solution["policy"]), {1})

    def test_a_dominated_end_component_cannot_overflow_the_average(self):
        """Two wells, each left once in 99^200 steps, cost at least 1 a step. Quitting costs 5."""
        rows = [["end", "quit", "end", 1, 0], [0, "quit", "end", 1, -5]]
        for state in range(401):
            outward = -1 if state <= 200 else 1
            for step, probability in ((outward, 0.99), (-outward, 0.01)):
                reward = -1 - state % 3 - (state < 200)
                rows.append([state, "walk", min(max(state + step, 0), 400), probability, reward])
            rows += [[state, "quit", "end", 1, -5]] if state else []
        solution = self.solve({"transitions": rows, "criterion": "average"})
        self.assertEqual(set(solution["gain"]), {0})
        self.assertEqual(set(solution["policy"]), {"quit"})
