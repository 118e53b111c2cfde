"""api/clients/mdpd.m, in Octave."""

import json
import os
import shutil
import subprocess
import unittest

import numpy as np

from harness import FOREST_VALUE, ROOT, TIMEOUT_SECONDS, DaemonTest, make_environment

FOREST = """
P = cat(3, [0.1 0.9 0; 0.1 0 0.9; 0.1 0 0.9], [1 0 0; 1 0 0; 1 0 0]);
R = [0 0; 0 1; 4 2];
cells = {sparse(P(:, :, 1)), sparse(P(:, :, 2))};
"""


@unittest.skipUnless(
    shutil.which("octave-cli") or os.environ.get("MDPD_REQUIRE_OCTAVE"), "Octave is not installed"
)
class OctaveClient(DaemonTest):
    variables = {"MDPD_API_KEY": "se$cret'"}

    def run_octave(self, script):
        """Return the variable `result` of a script."""
        command = ["octave-cli", "--norc", "--no-history", "--path", ROOT / "api" / "clients"]
        process = subprocess.run(
            [*command, "--eval", f"{FOREST}{script}\ndisp(jsonencode(result))"],
            env=make_environment(MDPD_URL=self.daemon.url, **self.variables),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        self.assertEqual(process.returncode, 0, process.stderr)
        return json.loads(process.stdout)

    def test_every_form_of_p_and_r(self):
        results = self.run_octave(
            """by_outcome = repmat(permute(R, [1 3 2]), 1, 3);
               reward_cells = {sparse(by_outcome(:, :, 1)), sparse(by_outcome(:, :, 2))};
               result = {mdpd('solve', P, R, 'discount', 0.9), ...
                         mdpd('solve', cells, sparse(R), 'discount', 0.9), ...
                         mdpd('solve', P, by_outcome, 'discount', 0.9), ...
                         mdpd('solve', cells', reward_cells, 'discount', 0.9), ...
                         mdpd('solve', 10 * P, by_outcome, 'discount', 0.9, 'normalize', true), ...
                         mdpd('solve', cells{1}, R(:, 1), 'discount', 0.9)};"""
        )
        self.assertEqual(len(results), 6)
        for result in results:
            self.assertEqual(result["policy"], [1, 1, 1])
            np.testing.assert_allclose(result["value"], FOREST_VALUE)

    def test_states_and_actions_count_from_one(self):
        evaluated, restricted, stopped = self.run_octave(
            """forbidden = R; forbidden(3, 1) = -Inf;
               result = {mdpd('evaluate', P, R, 'discount', 0.9, 'policy', [2 2 2], 'at', 3), ...
                         mdpd('solve', P, forbidden, 'discount', 0.9), ...
                         mdpd('solve', P, R, 'discount', 0.9, 'terminal_states', 3, ...
                              'terminal_value', [0 0 50], 'include', {'q'})};"""
        )
        self.assertAlmostEqual(evaluated["value"], 2)
        self.assertEqual(restricted["policy"][2], 2)
        self.assertEqual((stopped["policy"], stopped["value"][2]), ([1, 1, None], 50))

    def test_a_large_sparse_model_stays_sparse(self):
        result = self.run_octave(
            """n = 100000;
               result = mdpd('solve', {speye(n), speye(n)}, {speye(n), 3 * speye(n)}, ...
                             'discount', 0.5, 'at', n);"""
        )
        self.assertEqual((result["policy"], result["model"]["transitions"]), (2, 200_000))
        self.assertAlmostEqual(result["value"], 6)

    def test_every_digit_is_sent(self):
        script = "result = mdpd('solve', 1, 1 + eps, 'horizon', 1).value > 1;"
        self.assertIs(self.run_octave(script), True)

    def test_errors(self):
        result = self.run_octave(
            """result = {};
               try, mdpd('solve', 2 * P, R, 'discount', 0.9); catch e, result{1} = e.identifier; end
               try, mdpd('solve', P, R', 'discount', 0.9); catch e, result{2} = e.identifier; end
               try, mdpd('solve', P, R, 0.9); catch e, result{3} = e.identifier; end"""
        )
        self.assertEqual(result, ["mdpd:row_sum", "mdpd:shape_mismatch", "mdpd:invalid_field"])
