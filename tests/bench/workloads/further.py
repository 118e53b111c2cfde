"""Families written after the solver, which was then tuned on them too."""

import numpy as np
from workloads.model import Model, enumerate_pairs, from_successors
from scipy.spatial import cKDTree
from scipy.stats import binom, norm


def battery(scale: float = 1, seed: int = 0) -> Model:
    """Charge or sell against a wandering price with a daily rhythm: a periodic chain."""
    rng = np.random.default_rng(seed)
    hours, prices, levels = 24, int(30 * scale**0.5), int(80 * scale**0.5)
    s, a = enumerate_pairs(hours * prices * levels, 7)
    hour, price, after = s // (prices * levels), s // levels % prices, s % levels + a - 3
    fits = (after >= 0) & (after < levels)
    s, a, hour, price, after = s[fits], a[fits], hour[fits], price[fits], after[fits]
    next_price = np.clip(price[:, None] + np.arange(-2, 3), 0, prices - 1)
    successors = (((hour + 1) % hours)[:, None] * prices + next_price) * levels + after[:, None]
    tariff = 30 + rng.uniform(8, 12) * np.sin(hour * np.pi / 12) + 40 * price / prices
    R = -tariff * (a - 3) * np.where(a > 3, 1.05, 0.95) / 10
    return from_successors(s, a, successors, binom.pmf(np.arange(5), 4, 0.5), R, 0.999)


def fishery(scale: float = 1, seed: int = 0) -> Model:
    """How hard to fish a stock with noisy logistic growth: long rows, all different."""
    rng = np.random.default_rng(seed)
    n, width = int(4000 * scale), 61
    s, a = enumerate_pairs(n, 25)
    stock, effort = (s + 1) / n, a / 60
    left = stock * (1 - effort)
    mean = n * (left + rng.uniform(0.25, 0.35) * left * (1 - left)) - 1
    cells = np.rint(mean)[:, None] + (np.arange(width) - width // 2) * max(1, n // 1000)
    probability = norm.pdf(cells, mean[:, None], 12 * max(1, n // 1000))
    probability /= probability.sum(axis=1, keepdims=True)
    R = 100 * np.sqrt(stock * effort) - 15 * effort
    return from_successors(s, a, np.clip(cells, 0, n - 1), probability, R, 0.98)


def roads(scale: float = 1, seed: int = 0) -> Model:
    """Drive among random towns, with wrong turns, collecting fares at a few: nothing absorbs."""
    rng = np.random.default_rng(seed)
    n, degree = int(60_000 * scale), 6
    towns = rng.random((n, 2))
    distance, near = (found[:, 1:] for found in cKDTree(towns).query(towns, degree + 1))
    s, a = enumerate_pairs(n, degree)
    successors = near[s[:, None], (a[:, None] + [0, 1, 2]) % degree]
    fare = np.where(rng.random(n) < 0.001, rng.uniform(5, 20, n), 0)
    R = fare[s] - distance[s, a] * n**0.5
    return from_successors(s, a, successors, np.array([0.85, 0.1, 0.05]), R, 0.99)


def segments(scale: float = 1, seed: int = 0) -> Model:
    """Customers who mix fast within a segment and seldom leave it: a nearly decomposable chain."""
    rng = np.random.default_rng(seed)
    size, count = 500, int(100 * scale)
    s, a = enumerate_pairs(size * count, 5)
    inside = (s - s % size)[:, None] + rng.integers(0, size, (len(s), 6))
    successors = np.column_stack([inside, rng.integers(0, size * count, len(s))])
    leak = rng.uniform(0, 0.004, (len(s), 1))
    probability = np.column_stack([rng.dirichlet(np.ones(6), len(s)) * (1 - leak), leak])
    R = rng.normal(size=count)[s // size] + rng.normal(size=len(s))
    return from_successors(s, a, successors, probability, R, 0.998)


def option(scale: float = 1, seed: int = 0) -> Model:
    """When to exercise a perpetual put on the cheaper of two assets: optimal stopping."""
    rng = np.random.default_rng(seed)
    n = int(250 * scale**0.5)
    s, a = enumerate_pairs(n * n + 1, 2)
    x, y, stops = s // n, s % n, (a == 1) | (s == n * n)
    walk = np.clip(x[:, None] + [1, -1, 0, 0], 0, n - 1) * n
    walk += np.clip(y[:, None] + [0, 0, 1, -1], 0, n - 1)
    payoff = np.maximum(rng.uniform(90, 110) - 100 * np.exp(2 * np.minimum(x, y) / n - 1), 0)
    R = np.where((a == 1) & (s < n * n), payoff, 0)
    return from_successors(s, a, np.where(stops[:, None], n * n, walk), 0.25, R, 0.999)


def patrol(scale: float = 1, seed: int = 0) -> Model:
    """Keep returning to one cell of a slippery torus: a distant reward, and many ties."""
    n = int(245 * scale**0.5)
    s, a = enumerate_pairs(n * n, 4)
    heading = (a[:, None] + [0, 1, 3]) % 4
    row = (s[:, None] // n + np.array([-1, 0, 1, 0])[heading]) % n
    col = (s[:, None] % n + np.array([0, 1, 0, -1])[heading]) % n
    post = np.random.default_rng(seed).integers(n * n)
    return from_successors(s, a, row * n + col, np.array([0.8, 0.1, 0.1]), s == post, 0.995)


FURTHER = [battery, fishery, roads, segments, option, patrol]
