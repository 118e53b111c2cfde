"""api/openapi.json is sound, and says what the daemon does."""

import json
import re

import jsonschema

from contract import EXAMPLES, SCHEMAS, SPEC, ContractTest, list_subschemas, collect_properties
from harness import FOREST, wait_until
from stores import strip_timing

TASKS = ("solve", "validate", "evaluate", "verify", "simulate", "learn")


def get_request_body(path):
    return SPEC["paths"][path]["post"]["requestBody"]["content"]["application/json"]


def get_constraints(schema):
    """A schema with its references expanded and its annotations removed."""
    if isinstance(schema, list):
        return list(map(get_constraints, schema))
    if not isinstance(schema, dict):
        return schema
    target = SCHEMAS[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    ignored = ("$ref", "$schema", "description", "default", "examples")
    return {k: get_constraints(v) for k, v in (target | schema).items() if k not in ignored}


class Specification(ContractTest):
    def test_is_served(self):
        self.assertEqual(self.daemon.get("/openapi.json").json, SPEC)

    def test_every_schema_is_valid_and_every_field_described(self):
        for name, schema in SCHEMAS.items():
            jsonschema.Draft202012Validator.check_schema(schema)
            for field, rule in collect_properties(schema).items():
                self.assertTrue(rule.get("description"), f"{name}.{field}")

    def test_every_reference_resolves(self):
        for kind, name in re.findall(r'"#/components/(\w+)/(\w+)"', json.dumps(SPEC)):
            self.assertIn(name, SPEC["components"][kind])

    def test_its_examples_run(self):
        for task in TASKS:
            body = get_request_body(f"/v1/{task}")
            self.assert_matches_schema(body["example"], body["schema"])
            self.run_task(task, body["example"])

    def test_the_ready_requests_run(self):
        paths = list(EXAMPLES.glob("*.json"))
        self.assertGreaterEqual(len(paths), 3)
        for path in paths:
            request = json.loads(path.read_text())
            self.assert_matches_schema(request, SCHEMAS["SolveRequest"])
            self.assertEqual(self.run_task("solve", request)["status"], "converged")

    def test_each_task_takes_just_the_options_described(self):
        for task in TASKS:
            detail = self.expect_error("unknown_field", task, FOREST, zzzzzz=1)["detail"]
            taken = set(detail.rpartition(": ")[2].rstrip(".").split(", "))
            described = collect_properties(get_request_body(f"/v1/{task}")["schema"]).keys()
            self.assertEqual(taken, described - SCHEMAS["Model"]["properties"].keys(), task)

    def test_each_task_takes_just_the_enum_values_described(self):
        for task in TASKS:
            options = collect_properties(get_request_body(f"/v1/{task}")["schema"])
            for name in options.keys() & {"criterion", "method", "include"}:
                detail = self.expect_error("invalid_field", task, FOREST | {name: "zzzzzz"})[
                    "detail"
                ]
                taken = detail.rpartition(": ")[2].rstrip(".").split(", ")
                rule = next(list_subschemas(options[name].get("items", options[name])))
                self.assertCountEqual(taken, rule["enum"], (task, name))

    def test_each_stated_default_is_the_servers(self):
        for task in TASKS:
            body = get_request_body(f"/v1/{task}")
            checked_count = 0
            for name, rule in collect_properties(body["schema"]).items():
                stated = re.search(r"Default `(\S+)`\.$", rule["description"])
                if stated and name not in body["example"]:
                    method = {"method": "td0"} if "For `td0`" in rule["description"] else {}
                    request = body["example"] | method
                    explicit = self.run_task(task, request, f"?{name}={stated[1]}")
                    implicit = self.run_task(task, request)
                    self.assertEqual(strip_timing(explicit), strip_timing(implicit), (task, name))
                    checked_count += 1
            self.assertGreater(checked_count, 0, task)

    def test_template_parameters_are_those_of_the_catalogue(self):
        for template in self.daemon.get("/v1/templates").json["templates"]:
            described = SCHEMAS[template["name"].title() + "Parameters"]
            self.assertEqual(get_constraints(described), get_constraints(template["parameters"]))

    def test_probes_and_templates(self):
        for path in ("/healthz", "/readyz", "/v1/templates"):
            self.validate_response("get", path, self.daemon.get(path))

    def test_stored_models(self):
        stored = self.daemon.post("/v1/models", get_request_body("/v1/models")["example"])
        path = "/v1/models/" + self.validate_response("post", "/v1/models", stored)["id"]
        self.validate_response("get", "/v1/models", self.daemon.get("/v1/models"))
        self.validate_response("get", "/v1/models/{id}", self.daemon.get(path))
        self.assertEqual(self.daemon.delete(path).status, 204)
        gone = self.validate_response("get", "/v1/models/{id}", self.daemon.get(path))
        self.assertEqual(gone["code"], "not_found")

    def test_jobs(self):
        accepted = self.daemon.post("/v1/jobs", get_request_body("/v1/jobs")["example"])
        path = "/v1/jobs/" + self.validate_response("post", "/v1/jobs", accepted)["id"]
        wait_until(lambda: self.daemon.get(path).json["state"] == "succeeded")
        self.validate_response("get", "/v1/jobs", self.daemon.get("/v1/jobs"))
        self.validate_response("get", "/v1/jobs/{id}", self.daemon.get(path))
        self.validate_response("get", "/v1/jobs/{id}/result", self.daemon.get(f"{path}/result"))
        self.validate_response("post", "/v1/jobs/{id}/cancel", self.daemon.post(f"{path}/cancel"))
        for name, data in self.daemon.stream_events(f"{path}/events"):
            self.assert_matches_schema(
                data, SCHEMAS["TraceEntry" if name == "progress" else "SolveReply"]
            )

    def test_batch(self):
        lines = [get_request_body(f"/v1/{task}")["example"] | {"task": task} for task in TASKS]
        lines.append({"id": {"sku": [7, "a"]}, "task": "slove"})
        response = self.daemon.post("/v1/batch", "\n".join(map(json.dumps, lines)))
        content = SPEC["paths"]["/v1/batch"]["post"]["responses"]["200"]["content"]
        all_responses = [json.loads(line) for line in response.body.splitlines()]
        for solution in all_responses:
            self.assert_matches_schema(
                solution, content[response.headers.get_content_type()]["schema"]
            )
        self.assertEqual(all_responses[-1], {"done": True, "count": 7, "failed": 1})
        self.assertEqual(all_responses[-2]["id"], {"sku": [7, "a"]})
        self.assertIn('Did you mean "solve"', all_responses[-2]["problem"]["detail"])
