"""What the soak runs of jobs share: numbered requests, and a record of what was accepted."""

import http.client
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "http"))

from harness import Daemon, Response  # noqa: E402
from stores import list_all_pages, await_end, strip_timing  # noqa: E402


def make_model(number: int, states: int) -> dict:
    """Each number has its own solution, so that a mixed-up result shows."""
    return {"template": "forest", "parameters": {"states": states, "wait_reward": 4 + number}}


def make_options(number: int) -> dict:
    """From ten sweeps to ten thousand."""
    sweeps = 10 ** (1 + number % 4)
    return {
        "discount": 0.99999,
        "method": "gauss_seidel",
        "max_iterations": sweeps,
        "allow_partial": True,
        "trace_limit": 5,
    }


def try_post(daemon: Daemon, path: str, body: Any, key: str | None = None) -> Response | None:
    """None if the daemon, or its database, was unavailable."""
    try:
        response = daemon.post(path, body, {"Idempotency-Key": key} if key else None)
    except (OSError, http.client.HTTPException):
        return None
    if response.status not in (201, 202, 503):
        raise AssertionError(f"{path} gave {response.status}: {response.body!r}")
    return None if response.status == 503 else response


class Ledger:
    """Jobs are numbered from 0, and every third one stores its model first."""

    def __init__(self, states: int) -> None:
        self.states = states
        self.jobs: dict[int, str] = {}
        self.models: dict[int, str] = {}

    def submit(self, daemon: Daemon, number: int) -> bool:
        """Safe to repeat, whatever became of the last try."""
        model = make_model(number, self.states)
        if number % 3 == 0:
            if not (response := try_post(daemon, "/v1/models", model)):
                return False
            model = {"model_id": response.json["id"]}
            self.models[number] = response.json["id"]
        if response := try_post(daemon, "/v1/jobs", model | make_options(number), str(number)):
            self.jobs[number] = response.json["id"]
        return response is not None

    def audit(self, daemon: Daemon) -> dict[str, int]:
        """Compare all that was accepted with direct solves, bit for bit."""
        jobs = {number: await_end(daemon, job_id) for number, job_id in self.jobs.items()}
        wrong_jobs = wrong_models = 0
        for number, job in jobs.items():
            model, options = make_model(number, self.states), make_options(number)
            direct = strip_timing(daemon.post("/v1/solve", model | options).json)
            result = strip_timing(daemon.get(f"/v1/jobs/{job['id']}/result").json)
            wrong_jobs += job["state"] != "succeeded" or result != direct
            if number in self.models:
                stored = daemon.post("/v1/solve", {"model_id": self.models[number]} | options)
                wrong_models += strip_timing(stored.json) != direct
        return {
            "jobs": len(jobs),
            "models": len(self.models),
            "jobs run again": sum(job["attempts"] > 1 for job in jobs.values()),
            "wrong jobs": wrong_jobs,
            "wrong models": wrong_models,
            "wrong extra jobs": len(list_all_pages(daemon, "jobs")) - len(jobs),
        }


def report_figures(figures: dict[str, int], needed: tuple[str, ...]) -> None:
    """Fail if anything was wrong, or if a `needed` figure shows that a fault hit nothing."""
    for name, figure in figures.items():
        print(f"{name:24}{figure:8}")
    if any(figure for name, figure in figures.items() if name.startswith("wrong")):
        sys.exit("FAILED")
    if not all(figures[name] for name in needed):
        sys.exit("Inconclusive: a fault interrupted no job. Run it again.")
