"""Oversized requests, each sent to a fresh daemon with little memory.

Fails unless each is rejected, within that memory, by a daemon that then still solves.
"""

import gzip
import io
import resource
import time
import zipfile

import numpy as np

from harness import FOREST, Daemon, encode_body

MEMORY = 256 << 20
ADDRESS_SPACE = 2 << 30  # thread stacks and libraries take most of it
FLAGS = ("--max-body", "64M", "--max-memory", MEMORY, "--workers", 2)
GZIP, CSV = {"Content-Encoding": "gzip"}, {"Content-Type": "text/csv"}
NPZ = {"Content-Type": "application/x-npz"}
FAR = 2_000_000_000
PAIR = {"pair_state": [0], "pair_action": [0], "R": [1], "discount": 0.9}
PAIR |= {"P_indptr": [0, 1], "P_indices": [0], "P_data": [1]}
SIMULATION = FOREST | {"policies": [{"policy": "random"}], "start": 0}
STOCK = {"unmet_demand": "lost", "holding_cost": 1, "shortage_cost": 4}


def make_template(name, **parameters):
    return {"template": name, "parameters": parameters, "discount": 0.9}


def make_npz(shape, zeros):
    """An archive whose P claims `shape`, and holds that many bytes of zeros."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        with members.open("P.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            member.write(bytes(zeros))
    return archive.getvalue()


def list_cases():
    bomb = gzip.compress(b" " * 10_000_000) * 1000  # members are joined, so this is 10 GB
    yield "a million brackets", "solve", b'{"P": ' + b"[" * 10**6, {}
    yield "a million braces", "solve", b'{"parameters": ' + b'{"a":' * 10**6, {}
    yield "20 million empty objects", "solve", b'{"parameters":[' + b"{}," * 20_000_000 + b"1]}", {}
    yield "a horizon of 1e12", "solve", FOREST | {"horizon": 1e12}, {}
    yield "a horizon of 5e6", "solve", FOREST | {"horizon": 5e6}, {}
    yield "a job with a horizon of 1e12", "jobs", FOREST | {"horizon": 1e12}, {}
    yield "a state index of 2e9", "solve", PAIR | {"pair_state": [FAR]}, {}
    yield "a successor of 2e9", "solve", PAIR | {"P_indices": [FAR]}, {}
    yield "q for an action of 2e9", "solve?include=q", PAIR | {"pair_action": [FAR]}, {}
    yield "a forest of 2e9 states", "solve", make_template("forest", states=FAR), {}
    yield "a dense model of 1e5 states", "solve", make_template("random", states=100_000), {}
    yield "a demand of 1e6 a period", "solve", make_template(
        "inventory", demand={"poisson": 1e6}, **STOCK
    ), {}
    yield "1e12 episodes", "simulate", SIMULATION | {"episodes": 1e12}, {}
    yield "a gzip of 10 GB", "solve", bomb, GZIP
    yield "a gzip batch of 10 GB", "batch", bomb, GZIP
    yield "a gzip CSV model of 10 GB", "models", bomb, GZIP | CSV
    yield "an npz that inflates to 512 MB", "solve?discount=0.9", make_npz(
        (8192, 8192), 1 << 29
    ), NPZ
    yield "an npz that claims 8 TB", "solve?discount=0.9", make_npz((10**6, 10**6), 8), NPZ
    yield "a body of 100 MB", "solve", bytes(100_000_000), {}


def main():
    print(f"{'':32}{'reply':24}{'ms':>6}{'CPU ms':>8}{'peak MB':>9}")
    for name, path, body, headers in list_cases():
        with Daemon(*FLAGS) as daemon:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2)
            body, idle = encode_body(body), daemon.get_memory_bytes()
            began, used = time.monotonic(), daemon.get_cpu_seconds()
            response = daemon.post(f"/v1/{path}", body, headers)
            seconds, used = time.monotonic() - began, daemon.get_cpu_seconds() - used
            peak = daemon.get_memory_bytes("VmHWM")
            verdict = f"{response.status} {response.json.get('code')}"
            print(f"{name:32}{verdict:24}{seconds * 1e3:6.0f}{used * 1e3:8.0f}{peak / 1e6:9.0f}")
            assert response.status in (400, 413, 422) and peak - idle < MEMORY
            assert daemon.post("/v1/solve", FOREST).status == 200


if __name__ == "__main__":
    main()
