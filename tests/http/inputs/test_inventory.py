"""The inventory template, against a shop whose periods are simulated directly."""

import functools
import os
import random

import numpy as np
from harness import DaemonTest
from scipy import stats

SHOPS = 40 * int(os.environ.get("MDPD_TEST_EFFORT", 1))
COSTS = {"unmet_demand": "backorder", "holding_cost": 1, "shortage_cost": 9}


def simulate_period(shop, stock, arriving, ordered, demand):
    """One period: the next stock, the cost, and the demand that is met at once."""
    level = stock + arriving
    left = level - demand
    handed_over = max(-stock, 0) + demand - max(-left, 0)
    cost = shop["holding_cost"] * max(left, 0) + shop["shortage_cost"] * max(-left, 0)
    cost += shop.get("order_cost", 0) * (ordered > 0) + shop.get("unit_cost", 0) * ordered
    cost -= shop.get("price", 0) * handed_over
    return left, cost, min(demand, max(level, 0))


def list_allowed_orders(shop, capacity):
    if "order_quantities" in shop:
        return sorted(size for size in {0, *shop["order_quantities"]} if size <= capacity)
    sizes = range(
        max(1, shop.get("min_order", 1)), min(capacity, shop.get("max_order", capacity)) + 1
    )
    return [0] + [size for size in sizes if size % shop.get("pack_size", 1) == 0]


def make_transitions(shop):
    """A shop with a demand table and no lead time, as rows of a transition table."""
    lowest = -shop.get("max_backlog", 0)
    for stock in range(lowest, shop["max_stock"] + 1):
        for order in list_allowed_orders(shop, shop["max_stock"] - stock):
            for demand, probability in enumerate(shop["demand"]["pmf"]):
                left, cost, _ = simulate_period(shop, stock, order, order, demand)
                yield [stock, order, max(left, lowest), probability, cost]


def solve_with_open_orders(shop, stock, most):
    """The least total cost over demand_by_period, where the state lists every open order."""
    tables = [demand["pmf"] for demand in shop["demand_by_period"]]
    lowest = 0 if shop["unmet_demand"] == "lost" else -np.inf

    @functools.cache
    def compute_best_cost(period, stock, open_orders):
        if period == len(tables):
            return -shop["salvage_value"] * max(stock, 0)
        costs = []
        for order in range(most + 1):
            arriving, *later = (*open_orders, order)
            plays = [
                simulate_period(shop, stock, arriving, order, d) for d in range(len(tables[period]))
            ]
            totals = [
                cost + compute_best_cost(period + 1, max(left, lowest), tuple(later))
                for left, cost, _ in plays
            ]
            costs.append(np.dot(tables[period], totals))
        return min(costs)

    return compute_best_cost(0, stock, (0,) * shop["lead_time"])


def find_best_rule(mean, shop):
    """The least long-run cost of any (s, S) under Poisson demand, by renewal: (cost, s, S)."""
    units = np.arange(400)
    probability = stats.poisson.pmf(units, mean)
    exposed = stats.poisson.pmf(units, mean * (1 + shop.get("lead_time", 0)))
    left = np.arange(-100, 200)[:, None] - units
    closing = shop["holding_cost"] * left.clip(0) - shop["shortage_cost"] * left.clip(None, 0)
    closing = closing @ exposed
    visits = [1 / (1 - probability[0])]
    for fall in range(1, 100):
        visits.append(probability[fall:0:-1] @ visits / (1 - probability[0]))
    rules = []
    for top in range(200):
        spent = np.cumsum(visits * closing[top + 100 : top : -1])
        costs = (shop["order_cost"] + spent) / np.cumsum(visits)
        rules.append((costs.min(), top - 1 - costs.argmin(), top))
    return min(rules)


def draw_demand_table(rng, most):
    weights = [rng.choice([0, 1, 2, 5]) for _ in range(rng.randint(1, most))] + [1]
    return {"pmf": [weight / sum(weights) for weight in weights]}


def draw_costs(rng):
    return {
        "unmet_demand": rng.choice(["backorder", "lost"]),
        "holding_cost": rng.choice([0.2, 1, 3]),
        "shortage_cost": rng.choice([1, 4, 9, 50]),
        "order_cost": rng.choice([0, 5, 64, 300]),
        "unit_cost": rng.choice([0, 0, 1, 7]),
        "price": rng.choice([0, 0, 10]),
        "salvage_value": rng.choice([0, 0.1, -2]),
    }


def draw_order_limits(rng, above):
    return rng.choice(
        [
            {},
            {},
            {"pack_size": rng.randint(2, 6)},
            {"min_order": rng.randint(2, 12)},
            {"max_order": above + rng.randint(1, 8)},
            {"pack_size": 2, "min_order": 3, "max_order": above + 5},
            {"order_quantities": [above + rng.randint(1, 9), 3, 3]},
        ]
    )


class InventoryTest(DaemonTest):
    def run_task(self, shop, path="/v1/solve", **options):
        response = self.daemon.post(path, {"template": "inventory", "parameters": shop, **options})
        self.assertEqual(response.status, 200, (response.body[:600], shop, options))
        return response.json


class Solutions(InventoryTest):
    def test_optimal_costs_published_by_zheng_and_federgruen(self):
        for mean, low, top, cost in [
            (10, 6, 40, 35.022),
            (25, 19, 56, 54.262),
            (40, 33, 87, 64.512),
            (65, 56, 75, 78.518),
        ]:
            shop = COSTS | {"demand": {"poisson": mean}, "order_cost": 64}
            summary = self.run_task(shop, criterion="average")["summary"]
            self.assertEqual((summary["reorder_point"], summary["order_up_to"]), (low, top))
            self.assertAlmostEqual(summary["cost_per_period"], cost, delta=5e-4)

    def test_no_other_rule_is_cheaper(self):
        for mean, order_cost, lead_time in [(0.3, 20, 0), (6, 200, 0), (4, 30, 2), (12, 0.5, 5)]:
            shop = COSTS | {"order_cost": order_cost, "lead_time": lead_time}
            cost, _, top = find_best_rule(mean, shop)
            response = self.run_task(shop | {"demand": {"poisson": mean}}, criterion="average")
            self.assertAlmostEqual(response["summary"]["cost_per_period"], cost, delta=1e-7)
            self.assertAlmostEqual(response["gain"][0], cost, delta=1e-7)
            self.assertEqual(response["summary"]["order_up_to"], top)

    def test_equals_the_table_of_its_periods(self):
        for seed in range(SHOPS):
            rng = random.Random(seed)
            shop = (
                draw_costs(rng) | draw_order_limits(rng, 1) | {"demand": draw_demand_table(rng, 6)}
            )
            shop["max_stock"] = rng.randint(0, 12)
            if shop["unmet_demand"] == "backorder":
                shop["max_backlog"] = rng.randint(0, 6)
            options = rng.choice([{"discount": 0.9}, {"horizon": 4}]) | {"include": ["q"]}
            response = self.run_task(shop, **options)
            table = {"transitions": list(make_transitions(shop)), "objective": "min", **options}
            stocks = response.get("states", range(shop["max_stock"] + 1))
            table["terminal_value"] = [-shop["salvage_value"] * max(x, 0) for x in stocks]
            expected = self.daemon.post("/v1/solve", table).json
            self.assertEqual(response["actions"], expected["actions"], shop)
            np.testing.assert_allclose(
                np.array(response["q"], float), np.array(expected["q"], float), atol=1e-6
            )

    def test_its_model_passes_the_checks_of_any_other_unchanged(self):
        for demand in [{"poisson": 60}, {"mean": 3, "variance": 20}, {"pmf": [0, 0, 0.3, 0, 0.7]}]:
            shop = COSTS | {"demand": demand, "order_cost": 20, "pack_size": 25}
            response = self.run_task(shop, "/v1/validate", include=["sparse_model"])
            request = response["sparse_model"] | {"include": ["sparse_model"]}
            again = self.daemon.post("/v1/validate", request).json
            self.assertEqual(again["model"], response["model"])
            self.assertEqual(again["sparse_model"], response["sparse_model"])

    def test_periods_and_lead_times_equal_a_search_over_open_orders(self):
        for seed in range(SHOPS // 2):
            rng = random.Random(seed)
            shop = draw_costs(rng) | {"order_cost": rng.choice([0, 3]), "max_order": 4}
            shop["demand_by_period"] = [draw_demand_table(rng, 3) for _ in range(4)]
            shop["lead_time"] = 0 if shop["unmet_demand"] == "lost" else rng.randint(0, 3)
            response = self.run_task(shop, at=[0, 2])
            expected = [solve_with_open_orders(shop, stock, 4) for stock in (0, 2)]
            np.testing.assert_allclose(response["value"], expected, atol=1e-9, err_msg=str(shop))
            self.assertAlmostEqual(4 * response["summary"]["cost_per_period"], expected[0])

    def test_one_period_is_the_newsvendor(self):
        shop = {"demand_by_period": [{"poisson": 30}], "unmet_demand": "lost", "price": 10}
        shop |= {"holding_cost": 0, "shortage_cost": 0, "unit_cost": 4, "salvage_value": 1}
        summary = self.run_task(shop)["summary"]
        self.assertEqual(summary["order_up_to_by_period"], [stats.poisson.ppf(6 / 9, 30)])

    def test_demand_has_the_moments_asked_for(self):
        known = {(6, 15): stats.nbinom(4, 0.4), (6, 2.4): stats.binom(10, 0.6)}
        others = [
            (5, 0),
            (2.5, 0.25),
            (2.5, 0.3),
            (0.4, 0.3),
            (7.3, 7.29),
            (40, 11),
            (0.2, 2),
            (0, 0),
        ]
        for mean, variance in [*known, *others]:
            shop = COSTS | {"demand": {"mean": mean, "variance": variance}, "unmet_demand": "lost"}
            shop |= {"max_stock": 400, "max_order": 1}
            model = self.run_task(shop, "/v1/validate", include=["sparse_model"])["sparse_model"]
            first = model["P_indptr"][-2]
            demand = 400 - np.array(model["P_indices"][first:])
            probability = np.array(model["P_data"][first:])
            self.assertAlmostEqual(probability @ demand, mean)
            self.assertAlmostEqual(probability @ (demand - mean) ** 2, variance)
            if (mean, variance) in known:
                np.testing.assert_allclose(
                    probability, known[mean, variance].pmf(demand), atol=1e-12
                )


class Bounds(InventoryTest):
    def test_wider_bounds_than_the_defaults_change_nothing(self):
        for seed in range(SHOPS):
            rng = random.Random(seed)
            mean = rng.choice([0.3, 2, 5, 11])
            forms = [
                {"poisson": mean},
                {"mean": mean, "variance": 2 * mean},
                draw_demand_table(rng, 8),
            ]
            shop = draw_costs(rng) | draw_order_limits(rng, 11)
            if shop["unmet_demand"] == "backorder":
                shop["lead_time"] = rng.choice([0, 0, 1, 3])
            criteria = [{"criterion": "average"}, {"discount": 0.99}, {"discount": 0.9}]
            options = rng.choice(criteria + [{"horizon": 3}, {"horizon": 25}, {}])
            if options:
                shop["demand"] = rng.choice(forms)
            else:
                shop["demand_by_period"] = rng.choices(forms, k=8)
            with self.subTest(seed=seed, shop=shop, options=options):
                self.compare_with_wider(shop, options)

    def compare_with_wider(self, shop, options):
        response = self.run_task(shop, **options)
        stocks = response.get("states", range(len(response["value"])))
        wider = {"max_stock": stocks[-1] + 80}
        if shop["unmet_demand"] == "backorder":
            wider["max_backlog"] = 80 - stocks[0]
        expected = self.run_task(shop | wider, at=[0], **options)
        field = "gain" if "gain" in response else "value"
        self.assertAlmostEqual(response[field][stocks.index(0)], expected[field][0], delta=1e-4)
        self.assertFalse(response["summary"]["bound_binding"])
        if (expected["summary"]["reorder_point"] or 0) >= stocks[0] / 2:
            self.assertEqual(
                response["summary"]["reorder_point"], expected["summary"]["reorder_point"]
            )

    def test_high_unit_costs_do_not_make_the_backlog_bound_optimal(self):
        shop = COSTS | {"demand": {"pmf": [0, 1]}, "shortage_cost": 2, "unit_cost": 20}
        for discount in (0.92, 0.95, 0.99):
            response = self.run_task(shop, discount=discount, at=[0])
            self.assertAlmostEqual(response["value"][0], 20 / (1 - discount), places=6)

    def test_tight_bounds_are_reported(self):
        shop = COSTS | {"demand": {"poisson": 10}, "order_cost": 64}
        for bounds, binding in [
            ({"max_stock": 60, "max_backlog": 30}, False),
            ({"max_stock": 35}, True),
            ({"max_backlog": 5}, True),
            ({"max_stock": 31, "pack_size": 4}, True),
        ]:
            for options in ({"criterion": "average"}, {"horizon": 200}):
                summary = self.run_task(shop | bounds, **options)["summary"]
                self.assertEqual(summary["bound_binding"], binding, (bounds, options))


class Summary(InventoryTest):
    def test_fill_rate_and_cost_are_the_long_run_means_of_any_rule(self):
        shop = COSTS | {"demand": {"pmf": [0.2, 0.3, 0.1, 0.4]}, "order_cost": 5, "price": 3}
        shop |= {"max_stock": 9, "max_backlog": 4}
        stocks = range(-4, 10)
        for orders, form in [
            ([7 - x if x <= 1 else 0 for x in stocks], (1, 7)),
            ([4 if x <= 2 else 0 for x in stocks], (2, None)),
            ([4 if x <= 0 or x == 3 else 0 for x in stocks], (None, None)),
        ]:
            moves, figures = np.zeros((14, 14)), np.zeros((14, 2))
            for stock, order in zip(stocks, orders):
                for demand, probability in enumerate(shop["demand"]["pmf"]):
                    left, cost, met = simulate_period(shop, stock, order, order, demand)
                    moves[stock + 4, left + 4] += probability
                    figures[stock + 4] += probability * np.array([cost, met / 1.7])
            cost, fill_rate = np.linalg.matrix_power(moves, 4096)[4] @ figures
            summary = self.run_task(shop, "/v1/evaluate", policy=orders, discount=0.9)["summary"]
            self.assertAlmostEqual(summary["cost_per_period"], cost)
            self.assertAlmostEqual(summary["fill_rate"], fill_rate)
            self.assertEqual((summary["reorder_point"], summary["order_up_to"]), form)

    def test_fill_rate_under_a_lead_time(self):
        shop = COSTS | {"demand": {"poisson": 3}, "lead_time": 2}
        summary = self.run_task(shop, criterion="average")["summary"]
        units = np.arange(80)
        on_hand = (summary["order_up_to"] - units).clip(0)
        met = np.minimum.outer(on_hand, units) @ stats.poisson.pmf(units, 3)
        self.assertEqual(summary["order_up_to"], stats.poisson.ppf(0.9, 9))
        self.assertAlmostEqual(summary["fill_rate"], stats.poisson.pmf(units, 6) @ met / 3)

    def test_a_random_policy_has_costs_but_no_rule(self):
        shop = COSTS | {"demand": {"pmf": [0, 1]}, "unmet_demand": "lost", "max_stock": 1}
        probabilities = [[0.75, 0.25], [1, 0]]
        response = self.run_task(
            shop, "/v1/evaluate", policy_probabilities=probabilities, discount=0.5
        )
        self.assertEqual(response["summary"]["reorder_point"], None)
        self.assertAlmostEqual(response["summary"]["fill_rate"], 0.25)
        self.assertAlmostEqual(response["summary"]["cost_per_period"], 0.75 * 9)


class Rejections(InventoryTest):
    def test_each_names_its_parameter(self):
        periods = [{"poisson": 3}, {"mean": 2.5, "variance": 0.1}]
        for change, code, name in [
            ({"demand": None}, "missing_field", "/demand"),
            ({"demand": 10}, "invalid_field", "/demand"),
            ({"demand": {"mean": 10}}, "missing_field", "/demand/variance"),
            ({"demand": {"poisson": 1, "pmf": [1]}}, "unknown_field", "/demand/pmf"),
            ({"demand": {"pmf": [0.5, 0.4]}}, "row_sum", "/demand/pmf"),
            ({"demand": {"pmf": [1.5, -0.5]}}, "negative_probability", "/demand/pmf/1"),
            ({"demand": {"pmf": [1, None]}}, "not_finite", "/demand/pmf/1"),
            ({"demand": {"mean": 0, "variance": 1}}, "invalid_field", "/demand"),
            ({"demand_by_period": periods}, "invalid_field", "/demand_by_period"),
            ({"demand": None, "demand_by_period": periods}, "invalid_field", "/demand_by_period/1"),
            ({"unmet_demand": "backlog"}, "invalid_field", "/unmet_demand"),
            ({"holding_cost": None}, "missing_field", "/holding_cost"),
            ({"holding_cost": -1}, "invalid_field", "/holding_cost"),
            ({"holding_cost": 0, "order_cost": 1}, "missing_field", "/max_stock"),
            ({"shortage_cost": 0}, "missing_field", "/max_backlog"),
            ({"max_order": 10}, "missing_field", "/max_backlog"),
            ({"unmet_demand": "lost", "lead_time": 1}, "invalid_field", "/lead_time"),
            ({"unmet_demand": "lost", "max_backlog": 1}, "invalid_field", "/max_backlog"),
            ({"pack_size": 12, "max_order": 11}, "invalid_field", "/max_order"),
            ({"pack_size": 2, "order_quantities": [20]}, "invalid_field", "/order_quantities"),
            ({"order_quantities": [0]}, "invalid_field", "/order_quantities"),
            ({"order_quantities": [20, -1]}, "invalid_field", "/order_quantities/1"),
            ({"holding_cost": 1e308}, "not_finite", ""),
        ]:
            shop = COSTS | {"demand": {"poisson": 10}} | change
            request = {"template": "inventory", "parameters": shop, "discount": 0.9}
            problem = self.daemon.post("/v1/solve", request).json
            found = problem.get("code"), problem.get("errors", [{}])[0].get("pointer")
            self.assertEqual(found, (code, f"/parameters{name}"), (change, problem))
