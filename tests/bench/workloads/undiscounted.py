"""Families for the total and average criteria. The last state is a goal that absorbs for free."""

import numpy as np

from workloads.model import Model, enumerate_pairs, from_successors


def build_model(successors: np.ndarray, probabilities, reward: np.ndarray, ends=()) -> Model:
    """`successors` is [states, actions, outcomes]. The goal and the states in `ends` absorb."""
    states, actions, _ = successors.shape
    absorbing = np.array([*ends, states - 1], int)
    successors[absorbing] = absorbing[:, None, None]
    reward[absorbing] = 0
    probabilities = np.broadcast_to(probabilities, successors.shape)
    flat = [each.reshape(states * actions, -1) for each in (successors, probabilities)]
    return from_successors(*enumerate_pairs(states, actions), *flat, reward.ravel(), 1)


def build_corridor(states: int) -> Model:
    """Walking is cheap and slow, and running risks a setback."""
    moves = np.arange(states)[:, None, None] + np.array([[1, -1], [2, -3]])
    cost = np.random.default_rng(0).uniform(1, 2, (states, 2)) * [1, 3]
    return build_model(moves.clip(0, states - 1), [[0.7, 0.3], [0.9, 0.1]], -cost)


def build_ruin(states: int) -> Model:
    """A gambler can wait, or stake 1 or 2 on a fair coin, until ruin or the goal."""
    moves = np.arange(states)[:, None, None] + np.array([[0, 0], [1, -1], [2, -2]])
    moves = moves.clip(0, states - 1)
    return build_model(moves, 0.5, (moves == states - 1).mean(2), ends=[0])


def build_layers(states: int) -> Model:
    """Each move leads to random states of the next layer, so there is no cycle."""
    rng, width = np.random.default_rng(0), int(states**0.5)
    next_layer = (np.arange(states) // width + 1) * width
    moves = next_layer[:, None, None] + rng.integers(0, width, (states, 3, 3))
    return build_model(moves.clip(0, states - 1), [0.5, 0.3, 0.2], -rng.random((states, 3)))


def list_grid_moves(states: int) -> np.ndarray:
    """For each cell and heading: the cell ahead, and those to either side."""
    side = int(states**0.5)
    row, column = np.divmod(np.arange(side * side), side)
    steps = (-1, 0), (0, 1), (1, 0), (0, -1)
    ahead = [(row + r).clip(0, side - 1) * side + (column + c).clip(0, side - 1) for r, c in steps]
    return np.stack(ahead, 1)[:, (np.arange(4)[:, None] + [0, 1, 3]) % 4]


def build_grid(states: int) -> Model:
    """A slippery map on which a fifth of the cells cost ten times as much."""
    moves = list_grid_moves(states)
    cost = np.where(np.random.default_rng(0).random(len(moves)) < 0.2, 10.0, 1.0)
    return build_model(moves, [0.8, 0.1, 0.1], -cost[:, None].repeat(4, 1))


def build_lake(states: int) -> Model:
    """Moves are free and slippery, a tenth of the cells are holes, and the goal pays 1."""
    moves, slips = list_grid_moves(states), np.array([0.8, 0.1, 0.1])
    holes = np.flatnonzero(np.random.default_rng(0).random(len(moves)) < 0.1)
    return build_model(moves, slips, (moves == len(moves) - 1) @ slips, ends=holes[holes > 0])


def add_restart(model: Model) -> Model:
    """For the average criterion: absorbing states return to the middle, and the goal pays costs."""
    P = model.P.copy()
    first_entry = P.indptr[:-1]
    stays = (np.diff(P.indptr) == 1) & (P.indices[first_entry] == model.state)
    absorbs = np.logical_and.reduceat(stays, model.first_pair)[model.state]
    P.indices[first_entry[absorbs]] = model.states // 2
    cost = model.states * model.R.min() * (model.state == model.states - 1)
    return Model(model.state, model.action, P, model.R - 10 * cost, 1)


FAMILIES = {
    "corridor": build_corridor,
    "ruin": build_ruin,
    "layers": build_layers,
    "grid": build_grid,
    "lake": build_lake,
}
