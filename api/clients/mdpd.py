"""A client of mdpd for NumPy, SciPy and pandas data. Only NumPy is required.

    result = mdpd.Client().solve(P=P, R=R, discount=0.9)

The keywords are the fields of a request, and the result is the response with NumPy arrays.
"""

import io
import json
import os
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

import numpy as np
from numpy.typing import NDArray

Fields = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8080"
MAX_QUERY_LENGTH = 6000  # Proxies commonly reject a request line of 8 KB.
TABLE_FIELDS = ("transitions", "rewards")
FIELDS_BY_STATE = (
    "policy",
    "initial_policy",
    "value",
    "initial_value",
    "terminal_value",
    "start_distribution",
)
TABLE_COLUMNS = ["state", "action", "next", "probability", "reward"]
NUMERIC_RESULTS = ("value", "value_by_period", "gain", "improvement", "occupancy", "backup")


class MdpdError(Exception):
    """An error response. `problem` is its whole body, with `errors` and any `partial` result."""

    def __init__(self, problem: Fields) -> None:
        super().__init__(problem["detail"])
        self.code: str = problem["code"]
        self.problem = problem


class Client:
    """`url` and `api_key` default to MDPD_URL and MDPD_API_KEY. `timeout` is in seconds."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, timeout: float | None = None
    ) -> None:
        self.url = (url or os.environ.get("MDPD_URL") or DEFAULT_URL).rstrip("/")
        self.api_key = api_key or os.environ.get("MDPD_API_KEY")
        self.timeout = timeout

    def solve(self, **fields: Any) -> Fields:
        return self._post("solve", fields)

    def validate(self, **fields: Any) -> Fields:
        return self._post("validate", fields)

    def evaluate(self, **fields: Any) -> Fields:
        return self._post("evaluate", fields)

    def verify(self, **fields: Any) -> Fields:
        return self._post("verify", fields)

    def simulate(self, **fields: Any) -> Fields:
        return self._post("simulate", fields)

    def learn(self, **fields: Any) -> Fields:
        return self._post("learn", fields)

    def store_model(self, **fields: Any) -> str:
        """Store a model, and return its `model_id`."""
        return str(self._post("models", fields)["id"])

    def _post(self, endpoint: str, fields: Fields) -> Fields:
        query, content_type, body = encode_request(fields)
        request = urllib.request.Request(
            f"{self.url}/v1/{endpoint}?{query}", body, {"Content-Type": content_type}
        )
        if self.api_key:
            request.add_unredirected_header("Authorization", f"Bearer {self.api_key}")
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                result: Fields = json.load(response)
        except urllib.error.HTTPError as error:
            if error.headers.get_content_type() != "application/problem+json":
                raise
            with error:
                raise MdpdError(json.load(error)) from None
        for name in result.keys() & NUMERIC_RESULTS:
            result[name] = np.array(result[name], float)  # null becomes NaN
        return result


def encode_request(fields: Fields) -> tuple[str, str, bytes]:
    """Return the query string, the content type and the body: npz if there are arrays."""
    fields = _convert_sparse(_convert_pandas({k: v for k, v in fields.items() if v is not None}))
    arrays = {name: value for name, value in fields.items() if _fits_npz(value)}
    query = urllib.parse.urlencode({k: _to_json(v) for k, v in fields.items() if k not in arrays})
    has_arrays = any(isinstance(value, np.ndarray) for value in arrays.values())
    has_lists = any(isinstance(fields.get(name), list) for name in ("P", "R", *TABLE_FIELDS))
    if not has_arrays or has_lists or len(query) > MAX_QUERY_LENGTH:
        return "", "application/json", _to_json(fields).encode()
    body = io.BytesIO()
    np.savez(body, **arrays)
    return query, "application/x-npz", body.getvalue()


def _fits_npz(value: Any) -> bool:
    if isinstance(value, list):
        return set(map(type, value)) in ({str}, {int}, {float}, {bool})
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufU"


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _convert_pandas(fields: Fields) -> Fields:
    """Labels are names: nothing that has them is matched by index."""
    for name in ("P", "R", "available", "policy_probabilities"):
        if hasattr(fields.get(name), "iloc"):
            fields[name] = _align_labels(fields, name)
    for name, value in fields.items():
        if hasattr(value, "iloc"):
            fields[name] = (
                _convert_table(value) if value.ndim == 2 else _convert_series(name, value)
            )
    return fields


def _align_labels(fields: Fields, name: str) -> NDArray[Any]:
    """The array of a frame by state, and by next state or action, in the order of the names."""
    frame = fields[name]
    if "pair_state" in fields and name in ("P", "R"):
        return np.asarray(frame)  # one row for each pair
    for axis, kind in enumerate(("states", "states" if name == "P" else "actions")[: frame.ndim]):
        labels = frame.axes[axis]
        names = fields.setdefault(kind, labels.tolist())
        if len(names) != len(labels) or set(names) != set(labels):
            raise ValueError(
                f"The labels on axis {axis} of {name} are not the {kind} {names!r:.80}"
            )
        frame = frame.reindex(names, axis=axis)
    return np.asarray(frame)


def _convert_table(frame: Any) -> Any:
    if any(frame.index.names):
        frame = frame.reset_index()
    if list(frame.columns) == TABLE_COLUMNS and all(t.kind in "iuf" for t in frame.dtypes):
        return frame.to_numpy(float)
    return frame.to_dict("records")  # npz has no column titles, and no names of mixed types


def _convert_series(name: str, series: Any) -> Any:
    if name not in FIELDS_BY_STATE:
        return series.tolist() if series.dtype == object else series.to_numpy()
    entries = zip(series.index, series.astype(object).where(series.notna(), None))
    return {key if isinstance(key, str) else _to_json(key): value for key, value in entries}


def _convert_sparse(fields: Fields) -> Fields:
    """Turn a sparse `P`, or a list of them by action, into the sparse pairs form."""
    P = fields.get("P")
    is_list = isinstance(P, (list, tuple)) or getattr(P, "dtype", None) == object
    matrices: list[Any] = list(fields["P"]) if is_list else [P]
    if not any(hasattr(matrix, "tocsr") for matrix in matrices):
        return fields
    import scipy.sparse

    matrices = [scipy.sparse.csr_matrix(matrix) for matrix in matrices]
    base = fields.get("index_base", 0)
    if "pair_state" not in fields:
        state_count = matrices[0].shape[0]
        if any(matrix.shape != (state_count, state_count) for matrix in matrices):
            raise ValueError(
                f"P has shapes {[matrix.shape for matrix in matrices]}: expected a square matrix "
                "for each action, or one row for each entry of pair_state and pair_action"
            )
        actions, states = np.divmod(np.arange(len(matrices) * state_count), state_count)
        fields |= {"pair_state": states + base, "pair_action": actions + base}
        if "R" in fields:
            fields["R"] = _compute_pair_rewards(matrices, fields["R"])
    elif "R" in fields:
        fields["R"] = np.asarray(fields["R"])
    rows = scipy.sparse.vstack(matrices, "csr")
    del fields["P"]
    return fields | {"P_indptr": rows.indptr, "P_indices": rows.indices + base, "P_data": rows.data}


def _compute_pair_rewards(matrices: list[Any], R: Any) -> NDArray[Any]:
    """`R` is [state], [state][action] or [action][state][next]."""
    state_count, action_count = matrices[0].shape[0], len(matrices)
    R = R.toarray() if hasattr(R, "toarray") else R
    if len(R) == action_count and all(np.shape(r) == matrices[0].shape for r in R):
        sums = [np.ravel(P.multiply(r).sum(axis=1)) for P, r in zip(matrices, R)]
        weights = np.concatenate([np.ravel(P.sum(axis=1)) for P in matrices])
        return np.asarray(np.concatenate(sums) / np.where(weights == 0, 1, weights))
    R = np.asarray(R, float)
    if R.shape not in ((state_count,), (state_count, action_count)):
        raise ValueError(
            f"R has shape {R.shape}: expected ({state_count},), ({state_count}, {action_count}) "
            "or one square matrix for each action"
        )
    return np.broadcast_to(R.T, (action_count, state_count)).ravel()
