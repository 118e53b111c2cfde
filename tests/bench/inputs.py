"""How fast each format is read, and how much memory that takes.

    MDPD=build/mdpd PYTHONPATH=tests/http python3 tests/bench/inputs.py [OPTION]...

One random model goes to /v1/validate in every format. The time is the response's timing.read, which
covers decoding, checking and building: the best of five runs. Memory is the peak above the idle
daemon's, after the first run and after the fifth. "allowed" is the body's size plus twice the
model's, at 12 bytes for each transition and 16 for each pair.
"""

import argparse
import io
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import Daemon

ACTIONS = 5
SUCCESSORS = 10
RUNS = 5
TITLES = ("state", "action", "next", "probability", "reward")
TYPES = {"json": "application/json", "csv": "text/csv", "npz": "application/x-npz"}

Fields = dict[str, Any]
Rows = Sequence[tuple]


def make_sparse_pairs(successors: Any, probabilities: Any, rewards: Any, order: Any) -> Fields:
    return {
        "pair_state": order // ACTIONS,
        "pair_action": order % ACTIONS,
        "R": rewards[order],
        "P_indptr": np.arange(len(order) + 1, dtype=np.int32) * SUCCESSORS,
        "P_indices": successors[order].ravel(),
        "P_data": probabilities[order].ravel(),
    }


def make_table_rows(pairs: Fields) -> Rows:
    repeated = {name: np.repeat(pairs[name], SUCCESSORS) for name in ("pair_state", "pair_action")}
    columns = *repeated.values(), pairs["P_indices"], pairs["P_data"]
    rewards = np.repeat(pairs["R"], SUCCESSORS)
    return list(zip(*(column.tolist() for column in (*columns, rewards))))


def to_json(fields: Fields, separators: tuple[str, str] = (", ", ": ")) -> bytes:
    return json.dumps(fields, separators=separators, default=np.ndarray.tolist).encode()


def to_npz(fields: Fields, save: Callable[..., None]) -> bytes:
    file = io.BytesIO()
    save(file, **fields)
    return file.getvalue()


def to_csv(rows: Rows) -> bytes:
    return "".join(",".join(map(str, row)) + "\n" for row in [TITLES, *rows]).encode()


def to_gymnasium(rows: Rows) -> bytes:
    table: dict[int, dict[int, list]] = {}
    for state, action, successor, probability, reward in rows:
        outcomes = table.setdefault(state, {}).setdefault(action, [])
        outcomes.append((probability, successor, reward, False))
    return to_json({"gymnasium": table})


def encode_bodies(states: int) -> Iterator[tuple[str, bytes]]:
    """Each is named as a file would be."""
    random = np.random.default_rng(0)
    count = states * ACTIONS
    successors = np.sort(random.integers(0, states, (count, SUCCESSORS), dtype=np.int32))
    data = successors, random.dirichlet(np.ones(SUCCESSORS), count), random.normal(size=count)
    pairs = make_sparse_pairs(*data, np.arange(count))
    yield "pairs.json", to_json(pairs, (",", ":"))
    yield "pairs-spaced.json", to_json(dict(reversed(pairs.items())))
    yield "pairs-shuffled.json", to_json(make_sparse_pairs(*data, random.permutation(count)))
    yield "pairs.npz", to_npz(pairs, np.savez)
    yield "pairs-compressed.npz", to_npz(pairs, np.savez_compressed)
    rows = make_table_rows(pairs)
    named: Rows = [(f"stock {s}", f"order {a}", f"stock {t}", p, r) for s, a, t, p, r in rows]
    for suffix, table in (("", rows), ("-named", named)):
        records = [dict(zip(TITLES, row)) for row in table]
        yield f"records{suffix}.json", to_json({"transitions": records})
        yield f"arrays{suffix}.json", to_json({"transitions": table})
        yield f"table{suffix}.csv", to_csv(table)
    short = [(s, a, t, 1 / SUCCESSORS, round(r, 2)) for s, a, t, _, r in rows]
    yield "arrays-short.json", to_json({"transitions": short})
    yield "table-short.csv", to_csv(short)
    yield "table-shuffled.csv", to_csv([rows[i] for i in random.permutation(len(rows))])
    yield "gymnasium.json", to_gymnasium(rows)


def encode_log(row_count: int) -> bytes:
    """Observations of 20,000 distinct transitions."""
    random = np.random.default_rng(0)
    block_rows = 250_000
    states, actions, steps = random.integers(0, [1000, ACTIONS, 4], (block_rows, 3)).T
    columns = states, actions, (states + steps) % 1000, random.normal(size=block_rows).round(2)
    block = "".join(f"{s},{a},{t},{r}\n" for s, a, t, r in zip(*(c.tolist() for c in columns)))
    return b"state,action,next,reward\n" + block.encode() * max(row_count // block_rows, 1)


def measure_format(name: str, body: bytes) -> float:
    headers = {"Content-Type": TYPES[name.rpartition(".")[2]]}
    with Daemon() as daemon:
        idle = daemon.get_memory_bytes()
        responses, peaks = [], []
        for _ in range(RUNS):
            responses.append(daemon.post("/v1/validate", body, headers))
            peaks.append((daemon.get_memory_bytes("VmHWM") - idle) / 1e6)
    if any(response.status != 200 for response in responses):
        raise SystemExit(f"{name} was refused: {responses[0].body[:300]!r}")
    seconds = min(response.json["timing"]["read"] for response in responses)
    model = responses[0].json["model"]
    allowed = len(body) + 2 * (12 * model["transitions"] + 16 * model["pairs"])
    print(
        f"{name:22} {len(body) / 1e6:7.1f} {seconds:8.4f} {len(body) / 1e6 / seconds:6.0f}"
        f" {peaks[0]:8.0f} {peaks[-1]:8.0f} {allowed / 1e6:8.0f}",
        flush=True,
    )
    return float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, default=20_000)
    parser.add_argument("--log-rows", type=int, default=10_000_000)
    parser.add_argument(
        "--keep", type=Path, help="a directory to save the bodies in, for profiling"
    )
    arguments = parser.parse_args()
    print(f"{arguments.states} states, {ACTIONS} actions, {SUCCESSORS} successors")
    print(f"{'body':22} {'MB':>7} {'seconds':>8} {'MB/s':>6}", end="")
    print(f" {'first MB':>8} {'fifth MB':>8} {'allowed':>8}")
    seconds = {}
    for name, body in encode_bodies(arguments.states):
        if arguments.keep:
            (arguments.keep / name).write_bytes(body)
        seconds[name] = measure_format(name, body)
    measure_format("log.csv", encode_log(arguments.log_rows))
    print(f"npz is read {seconds['pairs.json'] / seconds['pairs.npz']:.1f}x as fast as JSON")


if __name__ == "__main__":
    main()
