"""Tables as people write them: column titles, matrices, a second table of rewards, and logs."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from forms import CSV, NPZ, TITLES, FormTest, P, R, solve_reference, to_csv, to_npz, to_rows
from harness import run_mdpd

ROWS = to_rows(P, R)
STATE_COUNT, ACTION_COUNT = R.shape
WITHOUT_REWARDS = [row[:4] for row in ROWS]
PAIR_REWARDS = [[s, a, R[s, a]] for s in range(STATE_COUNT) for a in range(ACTION_COUNT)]
LOG_TITLES = ("state", "action", "reward", "next")


def to_records(rows, titles):
    return [dict(zip(titles, row)) for row in rows]


class Columns(FormTest):
    def test_aliases_in_csv_and_records(self):
        for titles in (
            ("State", "ACTION", "Next State", "Probability", "Reward"),
            ("state", "action", "next.", "prob", "reward"),
            ("idstatefrom", "idaction", "idstateto", "probability", "reward"),
            ("stateFrom", "action", "stateTo", "Prob.", "Reward ($)"),
            ("from", "action", "to", "p", "payoff"),
            ("s", "a", "s'", "p", "r"),
            ("start.state", "action", "end.state", "probability\u00a0", "rewards"),
        ):
            with self.subTest(titles):
                self.assert_solution(to_csv(ROWS, titles), CSV)
                self.assert_solution({"transitions": to_records(ROWS, titles)})

    def test_row_numbers_are_skipped(self):
        numbered = [[i, *row] for i, row in enumerate(ROWS)]
        for title in "Unnamed: 0", "X", "...1", "index", "_row":
            self.assert_solution(to_csv(numbered, [title, *TITLES]), CSV)
            self.assert_solution({"transitions": to_records(numbered, [title, *TITLES])})
        write_table = [[f'"{i + 1}"', *row] for i, row in enumerate(ROWS)]
        self.assert_solution(to_csv(write_table, [f'"{title}"' for title in TITLES]), CSV)

    def test_a_cost_column_is_minimized(self):
        costs = [[*row[:4], -row[4]] for row in ROWS]
        titles = [*TITLES[:4], "Cost"]
        for body in to_csv(costs, titles), to_records(costs, titles):
            result = self.solve_successfully({"transitions": body})
            self.assert_value(result, -solve_reference(P, R)[1])
            self.assertEqual(result["model"]["objective"], "min")
        response = self.send(to_csv(costs, titles), CSV, query="objective=max")
        self.assert_rejected(response, "ambiguous_input", "columns", pointer="/objective")

    def test_columns_maps_titles_wherever_it_is_given(self):
        titles = ["site", "grade", "job", "Grade After", "share", "margin", "cost"]
        rows = [["north", *row, 99] for row in ROWS]
        columns = dict(zip(TITLES, ["grade", "job", "grade_after", "share", "margin"]))
        for table in to_csv(rows, titles), to_records(rows, titles):
            self.assert_solution({"columns": columns, "transitions": table})
            self.assert_solution({"transitions": table, "columns": columns})
            staged = {"stages": [{"transitions": table}], "columns": columns}
            self.assert_value(self.solve_successfully(staged), R.max(axis=1))
        query = "columns=" + json.dumps(columns, separators=(",", ":"))
        self.assert_solution(to_csv(rows, titles), CSV, query=query)

    def test_a_wrong_mapping_is_never_read_as_something_else(self):
        table = to_csv(ROWS, [*TITLES[:3], "probabilty", "reward"])
        for columns, code, detail_text in (
            ({}, "unknown_field", 'Did you mean "probability"'),
            ({"probability": "share"}, "missing_field", '"share"'),
            ({"probability": "probabilty", "reward": "margin"}, "missing_field", '"margin"'),
            ({"probabilty": "probability"}, "unknown_field", "no role"),
            ({"state": "state", "next": "state"}, "invalid_field", "one title"),
            (["state", "action"], "invalid_field", "object"),
        ):
            with self.subTest(columns):
                body = {"transitions": table, "columns": columns, "terminal_value": 0}
                self.assert_rejected(self.send(body), code, detail_text)

    def test_roles_that_exclude_each_other(self):
        for title, role in ("cost", "reward"), ("count", "probability"):
            table = to_csv([[*row, 1] for row in ROWS], [*TITLES, title])
            self.assert_rejected(self.send(table, CSV), "ambiguous_input", title, line=1)
            self.assert_solution({"transitions": table, "columns": {role: role}})

    def test_fractions(self):
        rows = [["a", "x", "b", "1/3", 3], ["a", "x", "a", "2 / 3", 0], ["b", "x", "b", 1, 0]]
        for request in (
            (to_csv(rows), CSV),
            ({"transitions": rows},),
            (to_npz(transitions=rows), NPZ),
        ):
            self.assert_value(self.solve_successfully(*request), [2.5, 0])
        rows[0][3] = "1/0"
        self.assert_rejected(self.send(to_csv(rows), CSV), "invalid_field", "1/0", line=2)

    def test_errors_in_csv_text_have_a_pointer_and_a_line(self):
        text = to_csv([["a", "x", "a", 1, 0], ["b", "x", "b", -1, 0]])
        for body, code in (text, "negative_probability"), (
            text.replace("-1", "?"),
            "invalid_field",
        ):
            response = self.send({"transitions": [body]})  # as R's jsonlite boxes a string
            self.assert_rejected(response, code, pointer="/transitions", line=3)
        self.assert_rejected(self.send({"transitions": "pump.csv"}), "malformed_body", "@FILE")


class Matrix(FormTest):
    def test_a_column_for_each_next_state(self):
        titles = ["action", "state", *range(STATE_COUNT), "reward"]
        rows = [[a, s, *(p or "" for p in P[a, s]), reward] for s, a, reward in PAIR_REWARDS]
        self.assert_solution(to_csv(rows, titles), CSV)
        self.assert_solution(to_csv(rows, titles, separator=" ; ").replace(".", ","), CSV)
        without_rewards = to_csv([row[:-1] for row in rows], titles[:-1])
        self.assert_solution({"transitions": without_rewards, "rewards": PAIR_REWARDS})

    def test_states_may_be_named_like_roles_and_keep_the_order_of_columns(self):
        names = ["r", "p", "s", "done"]
        rows = [[name, "x", *np.eye(4)[i], i] for i, name in enumerate(names)][::-1]
        result = self.solve_successfully(to_csv(rows, ["state", "action", *names, "cost"]), CSV)
        self.assertEqual(result["states"], names)
        self.assert_value(result, [0, 10, 20, 30])

    def test_rejections(self):
        for text, code, detail_text, line in (
            ("state,action,a,reward\na,x,,1\n", "row_sum", "sum to 0", 2),
            ("state,action,B,reward\nb,x,1,1\n", "ambiguous_input", "letter case", 2),
            ("state,action,b,b,reward\nb,x,1,0,1\n", "invalid_field", "two columns", 1),
            ("state,action,after,reward\na,x,a,1\n", "invalid_field", "title it next", 2),
            ("state,action,after,reward\n1,x,1,1\n", "no_action", "read as a matrix", 2),
        ):
            with self.subTest(text):
                self.assert_rejected(self.send(text, CSV), code, detail_text, line=line)


class RewardTable(FormTest):
    def test_every_layout(self):
        titles = ["state", "action", "reward"]
        by_outcome = [[s, a, t, reward] for s, a, t, _, reward in ROWS]
        for rewards in (
            PAIR_REWARDS[::-1],
            to_records(PAIR_REWARDS, titles),
            to_csv(PAIR_REWARDS, titles),
            by_outcome,
            to_csv(by_outcome, ["from", "action", "to", "reward"]),
        ):
            self.assert_solution({"transitions": WITHOUT_REWARDS, "rewards": rewards})
        self.assert_solution(to_npz(transitions=WITHOUT_REWARDS, rewards=PAIR_REWARDS), NPZ)

    def test_by_state_with_missing_rows_paying_nothing(self):
        expected = np.zeros(R.shape)
        expected[2] = 7
        result = self.solve_successfully(
            {"transitions": WITHOUT_REWARDS, "rewards": "state,cost\n2,-7"}
        )
        self.assert_value(result, -solve_reference(P, expected)[1])

    def test_rejections(self):
        for rewards, code, location in (
            ("state,reward\n0,1\n1,2\n0,3", "duplicate_pair", {"line": 4, "pointer": "/rewards"}),
            ([[0, 1], [99, 2]], "unknown_name", {"pointer": "/rewards/1"}),
            ([[0, 1], [1, None]], "not_finite", {"pointer": "/rewards/1"}),
            ([[0, 1], [1, 0, 2]], "missing_field", {"pointer": "/rewards/1"}),
            ([["*", 1]], "ambiguous_input", {"pointer": "/rewards/0"}),
            ([], "shape_mismatch", {"pointer": "/rewards"}),
        ):
            with self.subTest(code):
                response = self.send({"transitions": WITHOUT_REWARDS, "rewards": rewards})
                self.assert_rejected(response, code, **location)
        response = self.send({"transitions": ROWS, "rewards": PAIR_REWARDS})
        self.assert_rejected(response, "ambiguous_input", "add up")
        self.assert_rejected(self.send({"P": P, "rewards": R}), "unknown_field", '"R"')

    def test_a_terminal_value_replaces_rewards(self):
        rows = [["s", "a", "won", 0.6], ["s", "a", "lost", 0.4]]
        ending = {"terminal_states": ["won", "lost"], "terminal_value": {"won": 1}}
        dense = {"P": [[0, 0.6, 0.4], [0, 1, 0], [0, 0, 1]], "states": ["s", "won", "lost"]}
        for model in {"transitions": rows}, dense:
            self.assert_value(self.solve_successfully(model | ending), [0.54, 1, 0])

    def test_fields_from_files_on_the_command_line(self):
        files = {
            "transitions": "\ufeff" + to_csv(WITHOUT_REWARDS, TITLES[:4], newline="\r\n"),
            "rewards": to_csv(PAIR_REWARDS, ["state", "action", "reward"]),
            "at": "3\n1\n",
            "discount": "0.9\n",
        }
        with tempfile.TemporaryDirectory() as directory:
            arguments = []
            for field, text in files.items():
                Path(directory, field).write_bytes(text.encode())
                arguments += [f"--{field}", f"@{directory}/{field}"]
            self.assert_value(
                json.loads(run_mdpd("solve", *arguments).stdout), solve_reference(P, R)[1][[3, 1]]
            )
            Path(directory, "rewards").write_bytes("state,reward\né,1\n".encode("latin-1"))
            self.assertIn("not UTF-8", run_mdpd("solve", *arguments).stderr)
            Path(directory, "rewards").unlink()
            missing = run_mdpd("solve", *arguments)
        self.assertEqual(missing.returncode, 2)
        self.assertIn("cannot read", missing.stderr)


def drop_censored_reference(rows, min_count, terminal_states):
    """Returns the rows of available pairs that remain, and how many were censored."""
    remaining = rows
    while True:
        totals = Counter((state, action) for state, action, _, _ in remaining)
        left = {state for (state, _), total in totals.items() if total >= min_count}
        kept = [row for row in remaining if row[3] in left or row[3] in terminal_states]
        if len(kept) == len(remaining):
            return [row for row in kept if totals[row[:2]] >= min_count], len(rows) - len(kept)
        remaining = kept


def to_frequencies(rows):
    totals = Counter((state, action) for state, action, _, _ in rows)
    return [[s, a, t, 1 / totals[s, a], reward] for s, a, reward, t in rows], totals


class Logs(FormTest):
    LOG = [("a", "x", 1, "a"), ("a", "x", 3, "b"), ("b", "x", 0, "a"), ("a", "y", 9, "b")]

    def assert_same_estimate(self, result, rows, **fields):
        table, totals = to_frequencies(rows)
        expected = self.solve_successfully(
            {"transitions": table, "at": result.get("states")} | fields
        )
        self.assert_value(result, expected["value"])
        states = result.get("states", range(len(result["policy"])))
        counts = [totals[pair] for pair in zip(states, result["policy"])]
        self.assertEqual(result["observation_counts"], counts)

    def test_every_layout(self):
        random = np.random.default_rng(0)
        rows = [tuple(random.integers(0, [6, 3, 2, 6]).tolist()) for _ in range(3000)]
        counted = [[*row, count] for row, count in Counter(rows).items()] + [[0, 0, 99, 0, 0]]
        for table in (
            to_csv(rows, LOG_TITLES),
            to_records(rows, LOG_TITLES),
            to_csv(counted, [*LOG_TITLES, "count"]),
            to_records(counted, [*LOG_TITLES, "count"]),
        ):
            result = self.solve_successfully({"transitions": table})
            self.assert_same_estimate(result, rows)
            self.assertEqual(result["model"]["censored_rows"], 0)

    def test_censoring_agrees_with_a_reference(self):
        censored_total = 0
        for seed in range(40):
            random = np.random.default_rng(seed)
            rows = [
                (f"s{s}", a, r, f"s{t}")
                for s, a, r, t in random.integers(0, [14, 2, 9, 18], (70, 4)).tolist()
            ]
            min_count, terminal = 1 + seed % 2, [rows[0][3]]
            kept, censored = drop_censored_reference(rows, min_count, terminal)
            ending = {"terminal_states": terminal, "terminal_value": 5}
            response = self.send(
                {
                    "transitions": to_records(rows, LOG_TITLES),
                    "min_count": min_count,
                    "drop_censored": True,
                }
                | ending
            )
            if not kept:
                self.assert_rejected(response, "no_action")
                continue
            states = list({*terminal, *(row[0] for row in kept)})
            self.assertCountEqual(response.json["states"], states)
            self.assertEqual(response.json["model"]["censored_rows"], censored)
            self.assert_same_estimate(
                response.json,
                [row for row in kept if row[0] not in terminal],
                states=states,
                **ending,
            )
            censored_total += censored
        self.assertGreater(censored_total, 100)

    def test_a_state_that_is_never_left_gets_both_remedies(self):
        text = to_csv(self.LOG + [("b", "y", 1, "end")], LOG_TITLES)
        for remedy in "terminal_states", "drop_censored":
            self.assert_rejected(self.send(text, CSV), "no_action", remedy, state="end", line=6)
        self.assert_same_estimate(
            self.solve_successfully(text, CSV, query="drop_censored=true"), self.LOG
        )
        response = self.send(text, CSV, query="drop_censored=true&states=a,b,end")
        self.assert_rejected(response, "no_action", "without `states`", state="end")

    def test_thousands_of_actions(self):
        rows = [("a", action, action % 1500, "a") for action in range(2000)] * 2
        result = self.solve_successfully(to_csv(rows, LOG_TITLES), CSV)
        self.assertEqual((result["policy"], result["observation_counts"]), ([1499], [2]))

    def test_done_rows_are_not_censored(self):
        text = "state,action,reward,next,done\na,x,4,end,yes\na,x,0,a,no\na,x,7,lost,no\n"
        result = self.solve_successfully(text, CSV, query="drop_censored=true")
        self.assertEqual((result["states"], result["observation_counts"]), (["a", "end"], [2, 0]))
        self.assert_value(result, [2 / 0.55, 0])

    def test_counts_follow_the_model_through_storage_changes_and_jobs(self):
        def store(rows):
            return self.daemon.post("/v1/models", to_csv(rows, LOG_TITLES), CSV).json["id"]

        model = {"model_id": store(self.LOG)}
        self.assertNotEqual(model["model_id"], store(self.LOG * 2))
        only_x = {"available": [[True, False], [True, True]]}
        for body, counts in (
            (model, [1, 1]),
            (model | {"terminal_value": 1}, [1, 1]),
            (model | only_x, [2, 1]),
            ({"stages": [model, model]} | only_x, [2, 1]),
        ):
            self.assertEqual(self.solve_successfully(body)["observation_counts"], counts)
        evaluated = self.solve_successfully(
            model | {"policy": ["x", "x"], "at": "a"}, task="evaluate"
        )
        self.assertEqual(evaluated["observation_counts"], [2])

    def test_rejections(self):
        log = to_csv(self.LOG, LOG_TITLES)
        for text, query, code, line in (
            (log + "a,x,,a\n", "", "not_finite", 6),
            (log, "min_count=2", "no_action", 3),
            (log, "min_count=0", "invalid_field", None),
            ("state,action,reward,next,count\na,x,1,a,0.5\n", "", "invalid_field", 2),
            (to_csv(ROWS), "drop_censored=true", "invalid_field", None),
        ):
            with self.subTest(code, query=query):
                self.assert_rejected(self.send(text, CSV, query=query), code, line=line)


class LongLog(FormTest):
    flags = ("--max-request-memory", "8M")

    def test_memory_does_not_grow_with_repeated_rows(self):
        """Storing each of the rows would take 18 MB."""
        text = "state,action,reward,next\n" + "0,0,1,1\n1,0,3,0\n" * 250_000
        result = self.solve_successfully(text, CSV)
        self.assertEqual(result["observation_counts"], [250_000] * 2)
