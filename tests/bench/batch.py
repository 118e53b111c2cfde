"""Re-plan a shop's products in one batch, beside a numpy and QuantEcon loop over a sample of them.

    MDPD=build/mdpd PYTHONPATH=tests/http python tests/bench/batch.py [--products N] [--sample N]

The loop builds the same models, with the same bounds on stock, and is timed with the fastest of
QuantEcon's forms and methods. mdpd's time is the client's, from the first byte sent to the last
one received.
"""

import argparse
import itertools
import json
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import Daemon
from quantecon.markov import DiscreteDP
from scipy import sparse, special

DISCOUNT = 0.99
TOLERANCE = 1e-6

Product = dict[str, Any]


def make_products(count: int, seed: int) -> list[Product]:
    rng = random.Random(seed)
    return [
        {
            "demand": {"poisson": round(rng.uniform(2, 50), 2)},
            "unmet_demand": rng.choice(["backorder", "lost"]),
            "holding_cost": round(rng.uniform(0.5, 2), 2),
            "shortage_cost": round(rng.uniform(5, 20), 2),
            "order_cost": round(rng.uniform(20, 100), 2),
        }
        for _ in range(count)
    ]


def read_cpu_seconds(daemon: Daemon) -> float:
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def run_batch(products: list[Product], rounds: int) -> tuple[float, float, list[bytes]]:
    """The best round's seconds, the daemon's processor seconds in it, and the response's lines."""
    options = {"template": "inventory", "discount": DISCOUNT, "tolerance": TOLERANCE}
    body = "\n".join(json.dumps(options | {"parameters": product}) for product in products)
    times = []
    with Daemon() as daemon:
        for _ in range(rounds):
            start, cpu_start = time.perf_counter(), read_cpu_seconds(daemon)
            response = daemon.post("/v1/batch", body)
            times.append((time.perf_counter() - start, read_cpu_seconds(daemon) - cpu_start))
    *lines, last = response.body.splitlines()
    if json.loads(last) != {"done": True, "count": len(products), "failed": 0}:
        raise SystemExit(f"the batch ended with {last!r}")
    return *min(times), lines


def build_model(product: Product, stocks: np.ndarray, form: str) -> DiscreteDP:
    """The action is the stock after ordering, as an index into `stocks`."""
    size, mean = len(stocks), product["demand"]["poisson"]
    units = np.arange(max(size, int(mean + 10 * mean**0.5 + 15)))
    probability = np.exp(special.xlogy(units, mean) - mean - special.gammaln(units + 1))
    probability[probability < 1e-15] = 0
    short = np.maximum(units - stocks[:, None], 0) @ probability
    closing = product["holding_cost"] * (stocks - mean + short) + product["shortage_cost"] * short
    fall = units[:size, None] - units[:size]
    moves = np.where(fall >= 0, probability[fall], 0)
    moves[:, 0] = np.cumsum(probability[::-1])[::-1][:size]
    state, level = np.triu_indices(size)
    reward = -closing[level] - product["order_cost"] * (level > state)
    rows = sparse.csr_matrix(moves) if form == "sparse" else moves
    return DiscreteDP(reward, rows[level], DISCOUNT, state, level)


def run_loop(sample: list[tuple[Product, dict]], form: str, method: str) -> tuple[float, float]:
    """Seconds, and processor seconds, for each product. Every solution must agree with mdpd's."""
    start, cpu_start = time.perf_counter(), time.process_time()
    solutions = []
    for product, result in sample:
        stocks = np.array(result.get("states", range(len(result["value"]))))
        solution = build_model(product, stocks, form).solve(
            method, epsilon=TOLERANCE, max_iter=10**6
        )
        solutions.append((solution.v, solution.sigma))
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    for (product, result), (value, level) in zip(sample, solutions):
        same_orders = np.array_equal(level - np.arange(len(level)), result["policy"])
        if not (same_orders and np.abs(value + result["value"]).max() <= 2 * TOLERANCE):
            raise SystemExit(f"the solutions differ for {product}")
    return seconds / len(sample), cpu / len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=20_000)
    parser.add_argument("--sample", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    products = make_products(arguments.products, arguments.seed)
    seconds, cpu, lines = run_batch(products, arguments.rounds)
    results = (json.loads(line)["result"] for line in lines[: arguments.sample])
    sample = list(zip(products, results))

    ways = list(itertools.product(("sparse", "dense"), ("pi", "mpi")))
    for way in ways:
        run_loop(sample[:1], *way)  # compiles its kernels
    form, method = min(ways, key=lambda way: run_loop(sample[:20], *way))
    loop, loop_cpu = (each * len(products) for each in run_loop(sample, form, method))

    states = np.mean([len(result["value"]) for _, result in sample])
    print(f"{len(products)} products of {states:.0f} states on average; {len(sample)} compared")
    print(f"{'':32}{'seconds':>10}{'processor':>11}")
    print(f"{'mdpd, one batch':32}{seconds:10.2f}{cpu:11.2f}")
    print(f"{f'QuantEcon loop, {form} {method}':32}{loop:10.2f}{loop_cpu:11.2f}")
    print(f"{'ratio':32}{loop / seconds:10.1f}{loop_cpu / cpu:11.1f}")


if __name__ == "__main__":
    main()
