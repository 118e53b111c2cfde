"""api/clients/mdpd.py."""

import runpy

import numpy as np
import pandas as pd
import scipy.sparse as sp

from forms import DISCOUNT, POLICY, TITLES, VALUE, P, R, solve_reference, to_rows
from harness import ROOT, DaemonTest

mdpd = runpy.run_path(str(ROOT / "api" / "clients" / "mdpd.py"))
SPARSE_P = [sp.csr_matrix(matrix) for matrix in P]
STATES, ACTIONS = list("vwxyz"), ["keep", "fix", "sell"]


class PythonClient(DaemonTest):
    variables = {"MDPD_API_KEY": "secret"}

    def setUp(self):
        self.client = mdpd["Client"](self.daemon.url + "/", "secret")

    def assert_solves(self, content_type, policy=POLICY, value=VALUE, **fields):
        self.assertEqual(mdpd["encode_request"](fields)[1], content_type)
        result = self.client.solve(discount=DISCOUNT, **fields)
        self.assertEqual(result["policy"], list(policy))
        self.assertIsInstance(result["value"], np.ndarray)
        np.testing.assert_allclose(result["value"], value, rtol=0, atol=1e-7)
        return result

    def assert_solves_as_npz(self, *expected, **fields):
        return self.assert_solves("application/x-npz", *expected, **fields)

    def test_dense_arrays(self):
        self.assert_solves_as_npz(P=P, R=R)
        self.assert_solves_as_npz(P=P.transpose(1, 0, 2), R=R, axes="state,action,next")
        self.assert_solves("application/json", P=P.tolist(), R=R)

    def test_sparse_matrices_by_action(self):
        self.assert_solves_as_npz(P=SPARSE_P, R=R)
        self.assert_solves_as_npz(P=tuple(map(sp.coo_array, P)), R=sp.csc_matrix(R))
        self.assert_solves_as_npz(POLICY + 1, P=SPARSE_P, R=R.tolist(), index_base=1)
        by_state = R[:, 0]
        expected = solve_reference(P, np.tile(by_state[:, None], 3))
        self.assert_solves_as_npz(*expected, P=SPARSE_P, R=by_state)

    def test_rewards_by_outcome(self):
        by_outcome = np.arange(P.size).reshape(P.shape) % 7
        expected = solve_reference(P, (P * by_outcome).sum(axis=2).T)
        self.assert_solves_as_npz(*expected, P=SPARSE_P, R=by_outcome)
        counts = [64 * matrix for matrix in SPARSE_P]
        sparse_rewards = list(map(sp.csr_matrix, by_outcome))
        self.assert_solves_as_npz(*expected, P=counts, R=sparse_rewards, normalize=True)

    def test_sparse_pairs(self):
        states, actions = np.divmod(np.arange(R.size), 3)
        rows = sp.csr_matrix(P[actions, states])
        self.assert_solves_as_npz(P=rows, R=R.ravel(), pair_state=states, pair_action=actions)

    def test_a_large_sparse_chain_stays_sparse(self):
        count = 100_000
        chain = sp.identity(count, format="csr")
        result = self.client.solve(P=chain, R=np.arange(count), discount=0.5, at=[7])
        np.testing.assert_allclose(result["value"], [14])

    def test_frames_are_matched_by_label(self):
        rewards = pd.DataFrame(R, STATES, ACTIONS)
        policy = [ACTIONS[action] for action in POLICY]
        self.assertEqual(self.assert_solves_as_npz(policy, P=P, R=rewards)["states"], STATES)
        shuffled = rewards.iloc[::-1, ::-1]
        self.assert_solves_as_npz(policy, P=SPARSE_P, R=shuffled, states=STATES, actions=ACTIONS)
        with self.assertRaisesRegex(ValueError, "axis 0 of R"):
            self.client.solve(P=P, R=rewards, states=list("abcde"))

    def test_a_series_is_matched_by_label(self):
        model_id = self.client.store_model(P=P, R=R, states=STATES, actions=ACTIONS)
        policy = pd.Series([ACTIONS[action] for action in POLICY], STATES)[::-1]
        result = self.client.evaluate(model_id=model_id, discount=DISCOUNT, policy=policy)
        np.testing.assert_allclose(result["value"], VALUE, atol=1e-7)
        result = self.client.verify(P=P, R=R, discount=DISCOUNT, value=pd.Series(VALUE)[::-1])
        self.assertLess(result["residual"], 1e-9)

    def test_tables(self):
        table = pd.DataFrame(to_rows(P, R), columns=TITLES)
        self.assert_solves_as_npz(transitions=table)
        self.assert_solves_as_npz(transitions=table.set_index(["state", "action"]))
        costs = table.assign(reward=-table.reward).rename(columns={"reward": "cost", "next": "to"})
        self.assert_solves("application/json", POLICY, -VALUE, transitions=costs)

    def test_names_keep_their_types(self):
        names = ["7", 8, "1.10", "a&b=c", 2.5]
        result = self.assert_solves_as_npz(P=P, R=R, states=names)
        self.assertEqual(result["states"], names)

    def test_every_task(self):
        model = {"P": SPARSE_P, "R": R, "discount": DISCOUNT}
        self.assertEqual(self.client.validate(**model)["model"]["pairs"], R.size)
        self.assertEqual(np.shape(self.client.learn(**model, steps=100)["q"]), R.shape)
        policies = [{"policy": POLICY}, {"policy": "optimal"}]
        results = self.client.simulate(**model, start=0, policies=policies)["results"]
        self.assertEqual(results[1]["difference"], 0)

    def test_errors(self):
        with self.assertRaisesRegex(mdpd["MdpdError"], "sum to 2") as raised:
            self.client.solve(P=2 * P, R=R, discount=DISCOUNT)
        self.assertEqual(raised.exception.code, "row_sum")
        with self.assertRaisesRegex(ValueError, r"R has shape \(3, 5\)"):
            self.client.solve(P=SPARSE_P, R=R.T)
        with self.assertRaises(mdpd["MdpdError"]) as raised:
            mdpd["Client"](self.daemon.url, "wrong").solve(template="forest", discount=0.9)
        self.assertEqual(raised.exception.code, "unauthorized")
