"""Calls to the tasks, with every response checked against api/openapi.json."""

import json

import jsonschema
import numpy as np

from harness import ROOT, DaemonTest

SPEC = json.loads((ROOT / "api" / "openapi.json").read_text())
SCHEMAS = SPEC["components"]["schemas"]
EXAMPLES = ROOT / "api" / "examples"
MACHINE = json.loads((EXAMPLES / "maintenance.json").read_text())
MACHINE_POLICY = ["run", "run", "repair", "repair"]


def omit_fields(request, *names):
    return {name: value for name, value in request.items() if name not in names}


UNDISCOUNTED = omit_fields(MACHINE, "discount")


def get_policy_chain(policy):
    """P and R of the machine under a policy of names."""
    states, actions = range(4), [MACHINE["actions"].index(name) for name in policy]
    return np.array(MACHINE["P"])[actions, states], np.array(MACHINE["R"])[states, actions]


def compute_value(policy):
    P, R = get_policy_chain(policy)
    return np.linalg.solve(np.eye(4) - MACHINE["discount"] * P, R)


def compute_q(value, discount=MACHINE["discount"]):
    return np.array(MACHINE["R"]) + discount * (np.array(MACHINE["P"]) @ value).T


MACHINE_VALUE = compute_value(MACHINE_POLICY)


def list_subschemas(schema):
    """A schema and all those that it refers to, extends or offers as alternatives."""
    yield schema
    if "$ref" in schema:
        yield from list_subschemas(SCHEMAS[schema["$ref"].rpartition("/")[2]])
    for part in schema.get("allOf", []) + schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from list_subschemas(part)


def collect_properties(schema):
    return {
        name: p
        for part in list_subschemas(schema)
        for name, p in part.get("properties", {}).items()
    }


def find_undocumented(value, schema, where=""):
    """Yield the fields that `schema` does not describe, which validation alone would allow."""
    if isinstance(value, dict) and (properties := collect_properties(schema)):
        for name, member in value.items():
            if name in properties:
                yield from find_undocumented(member, properties[name], f"{where}/{name}")
            else:
                yield f"{where}/{name}"
    elif isinstance(value, list):
        items = {"anyOf": [part["items"] for part in list_subschemas(schema) if "items" in part]}
        for item in value[:3]:
            yield from find_undocumented(item, items, f"{where}/*")


def reject_constant(token):
    raise AssertionError(f"{token} is not JSON")


class ContractTest(DaemonTest):
    def assert_matches_schema(self, value, schema):
        whole = {**schema, "components": SPEC["components"]}
        jsonschema.Draft202012Validator(whole).validate(value)
        self.assertEqual(list(find_undocumented(value, schema)), [])

    def validate_response(self, method, path, response):
        """The body of a response, once it has been compared with the operation's description."""
        responses = SPEC["paths"][path][method]["responses"]
        if response.status < 400:
            content = responses[str(response.status)]["content"]
        else:
            content = SPEC["components"]["responses"]["Problem"]["content"]
        body = json.loads(response.body, parse_constant=reject_constant)
        self.assert_matches_schema(body, content[response.headers.get_content_type()]["schema"])
        return body

    def run_task(self, task, request, query="", /, **options):
        response = self.daemon.post(f"/v1/{task}{query}", request | options)
        self.assertEqual(response.status, 200, response.body[:500])
        return self.validate_response("post", f"/v1/{task}", response)

    def expect_error(self, code, task, request, query="", /, **options):
        response = self.daemon.post(f"/v1/{task}{query}", request | options)
        self.assert_problem(response, 413 if code == "too_large" else 422, code)
        return self.validate_response("post", f"/v1/{task}", response)

    def assert_close(self, found, expected, within=1e-7):
        found, expected = np.array(found, float), np.array(expected, float)
        self.assertEqual(found.shape, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=0, atol=within)
