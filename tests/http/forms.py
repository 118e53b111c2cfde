"""One model, written in every form, and its solution by an independent method."""

import io
import json

import numpy as np

from harness import DaemonTest

CSV = {"Content-Type": "text/csv"}
NPZ = {"Content-Type": "application/x-npz"}
TITLES = ("state", "action", "next", "probability", "reward")
DISCOUNT = 0.9


def solve_reference(P, R):
    """The optimal policy and value for P[action][state][next], by plain sweeps."""
    value = np.zeros(len(R))
    for _ in range(400):
        q = R + DISCOUNT * (P @ value).T
        value = q.max(axis=1)
    return q.argmax(axis=1), value


def make_random_model(states, actions, seed=0):
    """P[action][state][next] in sixty-fourths, which any float holds exactly, and R."""
    random = np.random.default_rng(seed)
    weights = random.dirichlet(np.full(states, 0.3), (actions, states))
    return random.multinomial(64, weights) / 64, random.integers(-400, 400, (states, actions)) / 8


P, R = make_random_model(5, 3)
POLICY, VALUE = solve_reference(P, R)


def to_rows(P, R):
    cells = np.argwhere(P.transpose(1, 0, 2)).tolist()
    return [[s, a, t, float(P[a, s, t]), float(R[s, a])] for s, a, t in cells]


def to_pairs(P, R, order=None, base=0):
    states, actions = R.shape
    state, action = np.divmod(np.arange(states * actions) if order is None else order, actions)
    rows = P[action, state]
    return {
        "pair_state": state + base,
        "pair_action": action + base,
        "R": R[state, action],
        "P_indptr": np.append(0, np.count_nonzero(rows, axis=1).cumsum()),
        "P_indices": rows.nonzero()[1] + base,
        "P_data": rows[rows.nonzero()],
    }


def to_gymnasium(rows):
    table = {}
    for state, action, successor, probability, reward in rows:
        outcomes = table.setdefault(state, {}).setdefault(action, [])
        outcomes.append([probability, successor, reward, False])
    return table


def to_json(fields, **style):
    return json.dumps(fields, default=lambda array: array.tolist(), **style)


def to_csv(rows, titles=TITLES, separator=",", newline="\n"):
    return "".join(separator.join(map(str, row)) + newline for row in [titles, *rows])


def to_npz(save=np.savez, **fields):
    file = io.BytesIO()
    save(file, **fields)
    return file.getvalue()


class FormTest(DaemonTest):
    def send(self, body, headers=None, query="", task="solve"):
        """A body of fields, or as it is. The discount goes in the query."""
        body = to_json(body) if isinstance(body, dict) else body
        return self.daemon.post(f"/v1/{task}?discount={DISCOUNT}&{query}", body, headers)

    def solve_successfully(self, *request, **options):
        response = self.send(*request, **options)
        self.assertEqual(response.status, 200, response.body[:600])
        return response.json

    def assert_value(self, result, value):
        np.testing.assert_allclose(result["value"], value, rtol=0, atol=1e-7)

    def assert_solution(self, *request, base=0, **options):
        result = self.solve_successfully(*request, **options)
        self.assert_value(result, VALUE)
        self.assertEqual(result["policy"], (POLICY + base).tolist())
        return result

    def assert_rejected(self, response, code, detail_text="", **location):
        """The first error has this code, this text in its detail, and this location."""
        status = {"malformed_body": 400, "too_large": 413}.get(code, 422)
        problem = self.assert_problem(response, status, code)
        first = problem.get("errors", [problem])[0]
        self.assertEqual({name: first.get(name) for name in location}, location, first)
        self.assertIn(detail_text, first["detail"])
        return problem
