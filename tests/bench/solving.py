"""mdpd beside QuantEcon, on the same models in the same run.

solve    the response's timing.solve, against QuantEcon's best method
request  one whole JSON request, timed by the client, against that method behind FastAPI
small    requests a second on a model of four states, against the same service, with wrk

Every solution is checked against Bellman's equation. A ratio above 1 means that mdpd is faster.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import orjson
from harness import Daemon
from peers import library
from peers.served import run_baseline
from workloads import FAMILIES, expand_family_names
from workloads.model import Model


def send_checked_request(
    port: int, model: Model, body: bytes, query: str = ""
) -> tuple[float, dict]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        start = time.perf_counter()
        connection.request("POST", f"/v1/solve{query}", body)
        response = connection.getresponse()
        text = response.read()
        seconds = time.perf_counter() - start
    if response.status != 200:
        raise SystemExit(f"not solved: {text[:200]!r}")
    result = orjson.loads(text)
    model.check_response(result)
    return seconds, result


def measure_baseline_seconds(model: Model, body: bytes, method: str) -> float:
    query = "?method={}&sweeps={}".format(*library.METHODS[method])
    with run_baseline(1) as port:
        return min(send_checked_request(port, model, body, query)[0] for _ in range(2))


def compare_family(name: str, model: Model, whole: bool) -> dict:
    body = model.encode_request()
    with Daemon() as daemon:
        runs = [send_checked_request(daemon.port, model, body) for _ in range(3)]
        peak = daemon.get_memory_bytes("VmHWM")
    solve = min(response["timing"]["solve"] for _, response in runs)
    peer, method = library.find_fastest_method(model)
    ratios = {"solve": peer / solve}
    cells = [name, model.states, f"{solve:.4f}", f"{peer:.4f} {method}", f"{peer / solve:.1f}"]
    if whole:
        ours, theirs = min(seconds for seconds, _ in runs), measure_baseline_seconds(
            model, body, method
        )
        ratios["request"] = theirs / ours
        cells += [f"{len(body) / 1e6:.0f}", f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]
        cells += [f"{peak / 1e6:.0f}", f"{(len(body) + 2 * model.bytes) / 1e6:.0f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return ratios


def compare_all(arguments: argparse.Namespace) -> None:
    titles = ["Family", "States", "Solve, s", "QuantEcon, s", "Ratio"]
    if arguments.request:
        titles += ["Body, MB", "Request, s", "FastAPI, s", "Ratio", "Peak, MB", "Allowed, MB"]
    print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
    rows = {}
    for name in expand_family_names(arguments.families):
        model = FAMILIES[name](arguments.scale, arguments.seed)
        model = model.renumber_states(arguments.seed) if arguments.renumber else model
        rows[name] = compare_family(name, model, arguments.request)
    for part in next(iter(rows.values())):
        ratios = [row[part] for row in rows.values()]
        print(f"{part}: mean {statistics.geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")
    if arguments.save:
        arguments.save.write_text(json.dumps(rows))


def measure_small_rate(port: int, model: Model) -> float:
    body = model.encode_request()
    send_checked_request(port, model, body)
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f"wrk.method = 'POST'\nwrk.body = '{body.decode()}'\n")
        script.flush()
        load = ["wrk", "-t1", "-c32", "-d4s", "-s", script.name]
        for _ in range(2):  # the first run warms every worker
            report = subprocess.check_output(
                [*load, f"http://127.0.0.1:{port}/v1/solve"], text=True
            )
    if "Non-2xx" in report:
        raise SystemExit("small requests were refused under load")
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])


def compare_small(seed: int) -> None:
    model = FAMILIES["dense"](4.1**2 / 1e6, seed)
    with Daemon() as daemon:
        ours = measure_small_rate(daemon.port, model)
    with run_baseline(os.cpu_count() or 1) as port:
        theirs = measure_small_rate(port, model)
    print(f"small: {ours:.0f} requests a second against {theirs:.0f}: {ours / theirs:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("families", nargs="*", help="families, or standard, further or untuned")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--renumber", action="store_true", help="put the states in a random order")
    parser.add_argument("--request", action="store_true", help="also time whole requests")
    parser.add_argument("--small", action="store_true", help="also time small requests")
    parser.add_argument("--save", type=Path, help="a file for the ratios, which chart.py reads")
    arguments = parser.parse_args()
    if arguments.families:
        compare_all(arguments)
    if arguments.small:
        compare_small(arguments.seed)


if __name__ == "__main__":
    main()
