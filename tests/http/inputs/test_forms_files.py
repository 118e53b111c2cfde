"""CSV as spreadsheets save it, npz as numpy writes it, and gzip."""

import gzip

import numpy as np

from forms import CSV, NPZ, TITLES, FormTest, P, R, to_csv, to_json, to_npz, to_pairs, to_rows

ROWS = to_rows(P, R)
PLAIN = to_csv(ROWS)
GZIP = {"Content-Encoding": "gzip"}


def make_self_loops(*names, reward="0", separator=","):
    return to_csv([[name, "x", name, 1, reward] for name in names], separator=separator)


class Csv(FormTest):
    def test_as_spreadsheets_save_it(self):
        def format_with_quotes(probability, reward):
            return [[s, a, t, probability(p), reward(r)] for s, a, t, p, r in ROWS]

        percent = format_with_quotes(
            lambda p: f"{100 * p}%", lambda r: f"(${-r})" if r < 0 else f"${r}"
        )
        for name, text in {
            "CRLF and a mark": "\ufeff" + to_csv(ROWS, newline="\r\n"),
            "CR": to_csv(ROWS, newline="\r"),
            "no last line break": PLAIN.strip(),
            "tabs": to_csv(ROWS, separator="\t"),
            "semicolons": to_csv(ROWS, separator=";"),
            "decimal commas": to_csv(ROWS, separator=";").replace(".", ","),
            "quoted commas": to_csv(format_with_quotes(*[lambda x: f'"{x}"'] * 2)).replace(
                ".", ","
            ),
            "spaces": to_csv(ROWS, separator=" , "),
            "titles": to_csv([row[::-1] for row in ROWS], [t.upper() for t in TITLES[::-1]]),
            "lines above": "sep=,\nPump, state of wear,,,\n\n" + PLAIN,
            "empty rows": PLAIN.replace("\n", "\n\n,,,,\n"),
            "empty columns": to_csv([["", *row, ""] for row in ROWS], ["", *TITLES, ""]),
            "row numbers": to_csv([[i, *row] for i, row in enumerate(ROWS)], ["", *TITLES]),
            "R": to_csv(
                [[f'"{i}"', *row] for i, row in enumerate(ROWS)], [f'"{t}"' for t in ("", *TITLES)]
            ),
            "notes": to_csv([[*row, "as agreed"] for row in ROWS], [*TITLES, "Notes"]),
            "percentages and money": to_csv(percent),
            "exponents": to_csv(format_with_quotes(lambda p: f"{p:.6E}", lambda r: f"{r:+}")),
            "whole numbers as floats": to_csv([[float(row[0]), *row[1:]] for row in ROWS]),
        }.items():
            with self.subTest(name):
                self.assert_solution(text, {"Content-Type": "text/csv; charset=utf-8"})

    def test_a_quoted_note_may_hold_what_looks_like_rows(self):
        note = '"' + "\n".join(["0,0,0,1,1,"] * 500) + '"'
        rows = [[*row, note if i % 9 == 0 else '"é"'] for i, row in enumerate(ROWS)]
        self.assert_solution(to_csv(rows, [*TITLES, "note"]), CSV)

    def test_done(self):
        for yes, no in ("TRUE", "FALSE"), ("1", "0"), ("yes", ""), ("True", "False"):
            rows = [["a", "x", "a", 0.5, 1, yes], ["a", "x", "a", 0.5, 1, no]]
            self.assert_value(
                self.solve_successfully(to_csv(rows, [*TITLES, "done"]), CSV), [1 / 0.55]
            )

    def test_names(self):
        for names, separator, expected in (
            (['"a, ""b"""', '"two\nlines"', "é", "007"], ",", ['a, "b"', "two\nlines", "é", "007"]),
            (["10", "-2", "2.5"], ",", [-2, 2.5, 10]),
            (["1,5", "0,5"], ";", [0.5, 1.5]),
            (["1,10", "1,1"], ";", ["1,10", "1,1"]),
            (['"1,2"', '"0,1"'], ",", ["1,2", "0,1"]),
            (['"1,000"', "1"], ",", [1, 1000]),
            (["1.000", "1"], ";", [1, 1000]),
            (["1\u00a0000", "1"], ";", [1, 1000]),
        ):
            with self.subTest(names=names):
                result = self.solve_successfully(make_self_loops(*names, separator=separator), CSV)
                self.assertEqual(result["states"], expected)

    def test_the_rest_of_the_file_determines_an_ambiguous_decimal_mark(self):
        for cell, other, separator, number in (
            ("1.250", "1", ",", 1.25),
            ('"1,250"', "0.5", ",", 1250),
            ("1,250", "0,5", ";", 1.25),
            ("1.250", "0,5", ";", 1250),
            ("1.250,5", "1", ";", 1250.5),
        ):
            with self.subTest(cell, other=other):
                rows = [[0, 0, 0, 1, cell], [1, 0, 1, 1, other]]
                result = self.solve_successfully(to_csv(rows, separator=separator), CSV)
                self.assertAlmostEqual(result["value"][0], 10 * number, 5)
        response = self.send(make_self_loops(0, reward="1,250", separator=";"), CSV)
        self.assert_rejected(response, "invalid_field", "1.25 or 1250", line=2)

    def test_rejections_name_the_line(self):
        start = make_self_loops("a", "b")
        for text, code, line, detail_text in (
            (start + "c,x,c,n/a,0\n", "invalid_field", 4, '"n/a"'),
            (start + "c,x,c,1,\n", "not_finite", 4, "empty"),
            (start + "c,x,c,0,5,0\n", "shape_mismatch", 4, "commas"),
            (start + "Total,,,2,0\n", "missing_field", 4, "totals"),
            (start + '"c,x,c,1,0\n', "malformed_body", 4, "quote"),
            (start + '"c\nd",x,a,1,0\ne,x,a,-1,0\n', "negative_probability", 6, ""),
            (make_self_loops("é").encode("latin-1"), "malformed_body", 2, "UTF-8"),
            (start.replace("probability", "probabilty"), "unknown_field", 1, '"probability"'),
            (start.replace("reward", "reward,terminal"), "unknown_field", 1, "done"),
            (start.replace("reward", "reward,State"), "invalid_field", 1, "two columns"),
            (start.partition("\n")[2], "missing_field", 1, "titles"),
        ):
            with self.subTest(text=text):
                self.assert_rejected(self.send(text, CSV), code, detail_text, line=line)


class Npz(FormTest):
    def test_floats_in_either_order(self):
        for kind in "<f2", "<f4", "<f8", ">f4", ">f8":
            for order in "CF":
                with self.subTest(kind, order=order):
                    arrays = {
                        "P": np.array(P, kind, order=order),
                        "R": np.array(R, kind, order=order),
                    }
                    self.assert_solution(to_npz(**arrays), NPZ)

    def test_indices_of_any_type(self):
        pairs = to_pairs(P, R)
        for kind in "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", ">i8", "f8":
            with self.subTest(kind):
                whole = {name: a.astype(kind) for name, a in pairs.items() if a.dtype.kind == "i"}
                self.assert_solution(to_npz(**pairs | whole), NPZ)
        self.assert_value(self.solve_successfully(to_npz(P=[[True]], R=np.int8([-3])), NPZ), [-30])

    def test_names_and_options(self):
        names = {"states": ["é", "long name"], "actions": np.array([b"x"]), "objective": "min"}
        options = {"discount": 0.5, "horizon": 1, "include": ["q"], "normalize": True}
        body = to_npz(P=2 * np.eye(2), R=[1, 2], terminal_value=[2, 2], **names, **options)
        result = self.daemon.post("/v1/solve", body, NPZ).json
        self.assertEqual((result["states"], result["policy"]), (names["states"], ["x", "x"]))
        self.assertEqual(result["q"], [[2], [3]])

    def test_a_table_with_names(self):
        rows = [
            ["a", 5, "a", 0.5, 1, True],
            ["a", 5, "a", 0.5, 1, False],
            ["a", 6, "a", 1, -np.inf, False],
        ]
        result = self.solve_successfully(to_npz(transitions=rows), NPZ)
        self.assertEqual(result["policy"], [5])
        self.assert_value(result, [1 / 0.55])

    def test_rejections(self):
        whole = to_npz(P=P, R=R)
        damaged = whole.replace(P.tobytes(), P[::-1].tobytes())
        for body, code, detail_text in (
            (to_npz(P=np.array([{}], dtype=object), R=R), "invalid_field", "pickled"),
            (to_npz(P=P.astype(complex), R=R), "invalid_field", "not supported"),
            (to_npz(P=np.zeros(1, "f8,f8"), R=R), "invalid_field", "structured"),
            (to_npz(P=P, rewards=R), "unknown_field", "rewards"),
            (to_npz(P=-P, R=R), "negative_probability", "/P/0/0/"),
            (
                to_npz(**to_pairs(P, R) | {"pair_state": [2**40]}),
                "invalid_field",
                "/pair_state/0",
            ),
            (damaged, "malformed_body", "damaged"),
            (whole[:-30], "malformed_body", "numpy.savez"),
        ):
            with self.subTest(detail_text):
                self.assert_rejected(self.send(body, NPZ), code, detail_text)


class Compressed(FormTest):
    flags = ("--max-body", "100K")

    def test_gzip_around_each_format(self):
        text = to_json({"P": P, "R": R}).encode()
        self.assert_solution(gzip.compress(text), GZIP)
        self.assert_solution(gzip.compress(text[:50]) + gzip.compress(text[50:]), GZIP)
        self.assert_solution(gzip.compress(to_npz(P=P, R=R)), GZIP | NPZ)

    def test_damaged_gzip(self):
        whole = gzip.compress(PLAIN.encode())
        for body in whole[:-4], whole[:-8] + bytes(8), PLAIN, b"":
            self.assert_rejected(self.send(body, GZIP | CSV), "malformed_body", "gzip")

    def test_the_limit_is_on_inflated_bytes(self):
        for body, headers in (
            (gzip.compress(b" " * 200_000 + b"{}"), GZIP),
            (to_npz(np.savez_compressed, P=np.eye(200), R=np.zeros(200)), NPZ),
        ):
            self.assertLess(len(body), 10_000)
            self.assert_rejected(self.send(body, headers), "too_large", "--max-body")
