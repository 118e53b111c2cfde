"""A model in the sparse form, and what the benchmarks do with one apart from solving it."""

import io
from dataclasses import dataclass

import numpy as np
import orjson
import scipy.sparse as sp


@dataclass
class Model:
    """Pairs are sorted by state, then action."""

    state: np.ndarray
    action: np.ndarray
    P: sp.csr_matrix
    R: np.ndarray
    discount: float

    @property
    def states(self) -> int:
        return self.P.shape[1]

    @property
    def is_dense(self) -> bool:
        return self.P.nnz == self.states**2 * (self.action.max() + 1)

    @property
    def first_pair(self) -> np.ndarray:
        return np.searchsorted(self.state, np.arange(self.states))

    @property
    def tolerance(self) -> float:
        """1e-6 on the value, loosened only where doubles could not prove it."""
        return max(1e-6, float(f"{1e-12 / (1 - self.discount) ** 2:.0e}"))

    @property
    def bytes(self) -> int:
        return 12 * self.P.nnz + 16 * len(self.R)

    def compute_error_bound(self, value: np.ndarray) -> float:
        """How far `value` can be from the optimal value."""
        best = np.maximum.reduceat(self.R + self.discount * (self.P @ value), self.first_pair)
        return float(np.abs(best - value).max() / (1 - self.discount))

    def check_response(self, response: dict) -> None:
        """Stop unless the response's value is optimal and its policy earns it."""
        value = np.array(response["value"], float)
        chosen = self.action == np.array(response["policy"])[self.state]
        earned = self.R[chosen] + self.discount * (self.P[chosen] @ value)
        if (
            not max(self.compute_error_bound(value), np.abs(earned - value).max())
            <= 2 * self.tolerance
        ):
            raise SystemExit(f"wrong answer: error bound {self.compute_error_bound(value):.3g}")

    def renumber_states(self, seed: int) -> "Model":
        """The same model with its states in a random order."""
        number = np.random.default_rng(seed).permutation(self.states)
        order = np.lexsort((self.action, number[self.state]))
        P = self.P[order][:, np.argsort(number)]
        P.sort_indices()
        return Model(number[self.state][order], self.action[order], P, self.R[order], self.discount)

    def get_fields(self) -> dict:
        if self.is_dense:
            P = self.P.toarray().reshape(self.states, -1, self.states)
            return {"P": P, "R": self.R.reshape(self.states, -1), "axes": "state,action,next"}
        pairs = {"pair_state": self.state, "pair_action": self.action, "R": self.R}
        rows = {"P_indptr": self.P.indptr, "P_indices": self.P.indices, "P_data": self.P.data}
        return pairs | rows

    def encode_request(self) -> bytes:
        return encode_json(
            self.get_fields() | {"discount": self.discount, "tolerance": self.tolerance}
        )

    def encode_npz(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **self.get_fields())
        return buffer.getvalue()


def encode_json(fields: dict) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def enumerate_pairs(states: int, actions: int) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(np.arange(states), actions), np.tile(np.arange(actions), states)


def from_successors(state, action, successors, probabilities, R, discount) -> Model:
    """A model from one row of successors, and their probabilities, for each pair."""
    pairs, width = successors.shape
    data = np.broadcast_to(probabilities, successors.shape).astype(float).ravel()
    P = sp.csr_matrix(
        (data, successors.ravel().astype(np.int32), np.arange(pairs + 1) * width),
        shape=(pairs, int(state[-1]) + 1),
    )
    P.sum_duplicates()
    P.eliminate_zeros()
    return Model(state, action, P, np.asarray(R, float), discount)
