"""The eight model families that the solver was tuned on, each hard in its own way.

`scale` 1 is the benchmark's size, and cost grows about in proportion. `seed` varies parameters.
"""

import numpy as np
from workloads.model import Model, enumerate_pairs, from_successors
from scipy.stats import poisson


def garnet(scale: float = 1, seed: int = 0) -> Model:
    """Random sparse: mixes fast, has no locality, and fills in under sparse LU."""
    rng = np.random.default_rng(seed)
    S = int(100_000 * scale)
    s, a = enumerate_pairs(S, 10)
    return from_successors(
        s,
        a,
        rng.integers(0, S, (len(s), 10)),
        rng.dirichlet(np.ones(10), len(s)),
        rng.normal(size=len(s)),
        0.99,
    )


def dense(scale: float = 1, seed: int = 0) -> Model:
    """Random with every transition possible: bound by memory bandwidth."""
    rng = np.random.default_rng(seed)
    S = int(1000 * scale**0.5)
    s, a = enumerate_pairs(S, 10)
    return from_successors(
        s,
        a,
        np.tile(np.arange(S), (len(s), 1)),
        rng.dirichlet(np.ones(S), len(s)),
        rng.normal(size=len(s)),
        0.95,
    )


def inventory(scale: float = 1, seed: int = 0) -> Model:
    """Lost-sales stock control: pairs with the same stock after ordering share a row."""
    rng = np.random.default_rng(seed)
    S, orders, mean = int(2000 * scale), 100, rng.uniform(18, 22)
    s, a = enumerate_pairs(S, orders)
    s, a = s[s + a < S], a[s + a < S]
    demand = np.arange(50)
    probability = poisson.pmf(demand, mean)
    probability /= probability.sum()
    left = np.maximum((s + a)[:, None] - demand, 0)
    sold = ((s + a)[:, None] - left) @ probability
    R = 8 * sold - 3 * a - rng.uniform(30, 50) * (a > 0) - 0.05 * (left @ probability)
    return from_successors(s, a, left, probability, R, 0.995)


def grid(scale: float = 1, seed: int = 0) -> Model:
    """Slippery shortest path over rough ground: values travel one cell per plain sweep."""
    rng = np.random.default_rng(seed)
    n = int(300 * scale**0.5)
    s, a = enumerate_pairs(n * n, 4)
    heading = (a[:, None] + [0, 1, 3]) % 4
    row = np.clip(s[:, None] // n + np.array([-1, 0, 1, 0])[heading], 0, n - 1)
    col = np.clip(s[:, None] % n + np.array([0, 1, 0, -1])[heading], 0, n - 1)
    goal = int(rng.integers(n * n))
    successors = np.where(s[:, None] == goal, goal, row * n + col)
    R = np.where(s == goal, 0, -rng.uniform(1, 3, n * n)[s])
    return from_successors(s, a, successors, np.array([0.8, 0.1, 0.1]), R, 0.999)


def queue(scale: float = 1, seed: int = 0) -> Model:
    """Admission and service-rate control of two queues in tandem: mixes slowly."""
    rng = np.random.default_rng(seed)
    n = int(200 * scale**0.5)
    s, a = enumerate_pairs(n * n, 8)
    x, y = s // n, s % n
    admit, fast1, fast2 = a & 1, a >> 1 & 1, a >> 2
    rates = np.stack(
        [
            rng.uniform(0.28, 0.3) * admit * (x < n - 1),
            (0.2 + 0.14 * fast1) * (x > 0) * (y < n - 1),
            (0.2 + 0.14 * fast2) * (y > 0),
        ],
        axis=1,
    )
    successors = np.where(rates > 0, s[:, None] + [n, 1 - n, -1], s[:, None])
    R = 40 * rates[:, 0] - 0.02 * x - 0.03 * y - 2 * fast1 - 2 * fast2
    return from_successors(
        s,
        a,
        np.column_stack([successors, s]),
        np.column_stack([rates, 1 - rates.sum(axis=1)]),
        R,
        0.9999,
    )


def forest(scale: float = 1, seed: int = 0) -> Model:
    """Wait or cut, with fires: very many states and almost no work in each."""
    S, fire = int(1_000_000 * scale), np.random.default_rng(seed).uniform(0.08, 0.12)
    s, a = enumerate_pairs(S, 2)
    successors = np.column_stack([np.zeros_like(s), np.minimum(s + 1, S - 1)])
    probabilities = np.where(a[:, None] == 0, [fire, 1 - fire], [1, 0])
    R = np.where(s == S - 1, np.where(a == 0, 4, 2), a * (s > 0))
    return from_successors(s, a, successors, probabilities, R, 0.96)


def maintenance(scale: float = 1, seed: int = 0) -> Model:
    """Which of four wearing parts to replace, with one set-up cost for any visit."""
    rng = np.random.default_rng(seed)
    n, parts = round(13 * scale**0.25), 4
    s, a = enumerate_pairs(n**parts, 2**parts)
    location = n ** np.arange(parts)
    subsets = np.arange(2**parts)[:, None] >> np.arange(parts) & 1
    wear, replace = s[:, None] // location % n, subsets[a]
    rate = rng.uniform(0.1, 0.3, parts)
    successors = np.minimum((wear * (1 - replace))[:, None, :] + subsets, n - 1) @ location
    R = (
        -replace @ rng.uniform(5, 15, parts)
        - 20 * (a > 0)
        - 200 * (wear == n - 1).any(axis=1)
        - 0.1 * wear.sum(axis=1)
    )
    return from_successors(
        s, a, successors, np.where(subsets, rate, 1 - rate).prod(axis=1), R, 0.999
    )


def savings(scale: float = 1, seed: int = 0) -> Model:
    """Consume or save under income risk: hundreds of actions, most of them dominated."""
    rng = np.random.default_rng(seed)
    n, levels = int(500 * scale**0.5), 5
    assets, income = np.linspace(0, 20, n), np.exp(np.linspace(-0.6, 0.6, levels))
    shocks = 0.8 * np.eye(levels) + 0.2 * rng.dirichlet(np.ones(levels), levels)
    s, a = enumerate_pairs(n * levels, n)
    spend = 1.03 * assets[s // levels] + income[s % levels] - assets[a]
    s, a, spend = s[spend > 0], a[spend > 0], spend[spend > 0]
    return from_successors(
        s, a, a[:, None] * levels + np.arange(levels), shocks[s % levels], np.log(spend), 0.96
    )


STANDARD = [garnet, dense, inventory, grid, queue, forest, maintenance, savings]
