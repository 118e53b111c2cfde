"""Families written after the solver. They were timed during later tuning."""

import numpy as np
from scipy.stats import binom, poisson
from workloads.model import Model, enumerate_pairs, from_successors


def rental(scale: float = 1, seed: int = 0) -> Model:
    """Move cars overnight between two sites with uneven demand."""
    rng = np.random.default_rng(seed)
    n, drift = int(90 * scale**0.5), np.arange(-4, 5)
    s, a = enumerate_pairs(n * n, 11)
    x, y = s // n - (a - 5), s % n + (a - 5)
    fits = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < n)
    s, a, x, y = s[fits], a[fits], x[fits], y[fits]
    probability = np.outer(*(binom.pmf(np.arange(9), 8, p) for p in (rng.uniform(0.4, 0.45), 0.55)))
    ends = [np.clip(cars[:, None] + drift, 0, n - 1) for cars in (x, y)]
    successors = (ends[0][:, :, None] * n + ends[1][:, None, :]).reshape(len(s), -1)
    rented = np.cumsum(poisson.sf(np.arange(n) - 1, n / 5))
    R = 10 * (rented[x] + rented[y]) - 2 * np.abs(a - 5) - 0.5 * (x + y)
    return from_successors(s, a, successors, probability.ravel(), R, 0.99)


def epidemic(scale: float = 1, seed: int = 0) -> Model:
    """How strictly to limit contacts, in a town where immunity fades."""
    rng = np.random.default_rng(seed)
    n = int(350 * scale**0.5)
    well, ill = np.nonzero(np.add.outer(np.arange(n + 1), np.arange(n + 1)) <= n)
    number = np.zeros((n + 2, n + 2), int)
    number[well, ill] = np.arange(len(well))
    s, a = enumerate_pairs(len(well), 5)
    w, i = well[s], ill[s]
    spread = rng.uniform(0.9, 1.1) * (1 - a / 6) * w * (i + 0.5) / n
    rates = np.column_stack([spread, 0.4 * i, 0.05 * (n - w - i)]) / n
    moves = np.column_stack([number[w - 1, i + 1], number[w, i - 1], number[w + 1, i], s])
    probability = np.column_stack([rates, 1 - rates.sum(axis=1)])
    return from_successors(s, a, moves, probability, -10 * i / n - 0.05 * a**2, 0.999)


def reservoir(scale: float = 1, seed: int = 0) -> Model:
    """Release water for power through the months, with wet and dry spells."""
    rng = np.random.default_rng(seed)
    n, months, spells, rain = int(600 * scale), 12, 3, np.arange(6)
    s, a = enumerate_pairs(months * spells * n, 20)
    left = s % n - a * max(1, n // 150)
    s, a, left = s[left >= 0], a[left >= 0], left[left >= 0]
    month, spell = s // (spells * n), s // n % spells
    inflow = (1.2 + np.cos(month * np.pi / 6)) * (1 + spell) * n / 150
    level = np.minimum(left[:, None] + np.rint(inflow[:, None] * rain).astype(int), n - 1)
    weather = ((month[:, None] + 1) % months * spells + np.arange(spells)) * n
    successors = (weather[:, :, None] + level[:, None, :]).reshape(len(s), -1)
    change = 0.6 * np.eye(spells) + 0.4 * rng.dirichlet(np.ones(spells), spells)
    probability = (change[spell][:, :, None] * binom.pmf(rain, 5, 0.5)).reshape(len(s), -1)
    R = np.sqrt(a) * (1 + s % n / n) * (1.5 - 0.5 * np.cos(month * np.pi / 6))
    return from_successors(s, a, successors, probability, R, 0.995)


UNTUNED = [rental, epidemic, reservoir]
