"""A model that is uploaded once, to time many calls on it."""

import time

from harness import Daemon
from workloads.model import Model, encode_json


class StoredModel:
    def __init__(self, daemon: Daemon, model: Model) -> None:
        response = daemon.post(
            "/v1/models", model.encode_npz(), {"Content-Type": "application/x-npz"}
        )
        self.daemon, self.id, self.model = daemon, response.json["id"], model

    @property
    def goal(self) -> dict:
        return {"discount": self.model.discount, "tolerance": self.model.tolerance}

    def run_task(self, task: str, options: dict) -> dict:
        """The response. Running out of time gives a status; any other rejection is fatal."""
        response = self.daemon.post(f"/v1/{task}", encode_json({"model_id": self.id} | options))
        if response.status == 200:
            return response.json
        if response.json["code"] != "not_converged":
            raise SystemExit(f"{task} gave {response.body[:300]!r}")
        return {"status": "unfinished"}

    def measure_seconds(self, task: str, options: dict) -> float | None:
        """The best timing.solve of as many runs as fit in half a second; None if unfinished."""
        times: list[float] = []
        end = time.monotonic() + 0.5
        while not times or (time.monotonic() < end and len(times) < 100):
            response = self.run_task(task, options)
            if response.get("status") == "unfinished":
                return None
            times.append(response["timing"]["solve"])
        return min(times)
