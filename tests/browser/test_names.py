"""Names stay text: in the page, in a copied command or script, and in downloads."""

import csv
import json
import subprocess

from browser import PageTest
from harness import wait_until
from selenium.webdriver import Keys

STATES = [
    "<img src=x>",
    "it's $(touch made) `id`",
    "=1+1",
    "007",
    7,
    'a,"b"\nc',
    "MARCH1",
    "é${x}\\",
]
ACTIONS = ["<b>stay</b>", "@go;=2"]
MODEL = {
    "transitions": [
        [state, action, state, 1, index + pay]
        for index, state in enumerate(STATES)
        for pay, action in enumerate(ACTIONS)
    ],
    "states": STATES,  # without it, "007" and 7 are ambiguous
    "discount": 0.5,
}
VALUE = [2 * (index + 1) for index in range(len(STATES))]


class Names(PageTest):
    def run_copied_command(self):
        permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.send_devtools_command(
            "Browser.grantPermissions", permissions=permissions, origin=self.daemon.url
        )
        self.run_script("return navigator.clipboard.writeText('')")
        self.click("#copy-curl")
        command = wait_until(lambda: self.run_script("return navigator.clipboard.readText()"))
        shell = ["sh", "-c", f"{command} --noproxy '*'"]
        return json.loads(
            subprocess.run(shell, cwd=self.directory, capture_output=True, check=True).stdout
        )

    def assert_no_markup(self):
        self.assertEqual(
            self.run_script("return document.querySelectorAll('main img, main b').length"), 0
        )

    def test_in_the_page(self):
        self.paste(MODEL)
        self.assertEqual(self.get_column("#states", 0)[0], "<img src=x>")
        self.assertEqual(self.get_text("#state-title"), "Actions in state “<img src=x>”")
        self.assertIn("<b>stay</b>", self.get_text("#value-key"))
        self.edit_policy("<img src=x>", "", "<b>stay</b>")
        self.assertIn("starting from state “<img src=x>”", self.get_text("#loss-verdict"))
        self.assert_no_markup()
        self.paste(MODEL | {"horizon": 2})
        self.find("#heat").send_keys(Keys.RIGHT)
        self.assertIn("state <img src=x>: action @go;=2", self.get_text("#heat-cell"))
        self.assert_no_markup()
        self.paste({"transitions": [[STATES[0], ACTIONS[0], STATES[0], 0.5, 0]], "discount": 0.5})
        self.assertIn('state "<img src=x>"', self.get_text("#problem"))
        self.assert_no_markup()

    def test_in_the_copied_command_and_the_script(self):
        self.paste(MODEL)
        self.assertEqual(self.run_copied_command()["states"], STATES)
        self.assertEqual(list(self.directory.iterdir()), [])
        self.click("#call-kind [value=fetch]")
        self.wait_for("#call", "await fetch")
        response = self.run_script(
            f"return (async () => {{ {self.get_text('#call')}\nreturn result; }})()"
        )
        self.assertEqual(response["states"], STATES)

    def test_without_a_clipboard_the_command_is_selected(self):
        self.run_script("Object.defineProperty(navigator, 'clipboard', { value: undefined })")
        self.click("#call-kind [value=fetch]")
        self.click("#copy-curl")
        wait_until(lambda: self.run_script("return String(getSelection())").startswith("curl '"))

    def test_the_command_for_a_file_names_the_file(self):
        self.drop("it's $HOME.csv", "state,action,next,probability,reward\na,b,a,1,1\n")
        self.assertAlmostEqual(self.run_copied_command()["value"][0], 20)

    def test_names_that_look_like_json_survive_a_query_string(self):
        names = ["null", "true", "[1]", "a&b=%20+"]
        rows = (f"{name},{action},{name},1,{pay}" for name in names for action, pay in ("a1", "b0"))
        self.drop("table.csv", "state,action,next,probability,reward\n" + "\n".join(rows))
        for name in names:
            self.edit_policy(name, "", "b")
            self.assertIn(f"from state “{name}”", self.get_text("#returns-verdict"))
            self.click("#edits button")

    def test_a_long_request_is_offered_as_a_file(self):
        self.paste({"transitions": [[i, 0, i, 1, 1] for i in range(1500)], "discount": 0.5})
        self.download("#download-request", "request.json")
        self.assertEqual(len(self.run_copied_command()["value"]), 1500)

    def test_in_downloads(self):
        self.paste(MODEL)
        response = json.loads(self.download("#download-json", "solution.json").read_bytes())
        self.assertEqual(response["states"], STATES)
        with self.download("#download-csv", "solution.csv").open(
            encoding="utf-8-sig", newline=""
        ) as file:
            titles, *rows = csv.reader(file)
        names = ["'<img src=x>", STATES[1], "'=1+1", "'007", "7", STATES[5], "'MARCH1", STATES[7]]
        self.assertEqual(titles, ["state", "action", "value"])
        self.assertEqual([row[:2] for row in rows], [[name, "'@go;'=2"] for name in names])
        self.assertEqual([float(row[2]) for row in rows], response["value"])
        self.assert_shown([row[2] for row in rows], VALUE)

    def test_a_finite_horizon_downloads_every_period(self):
        self.paste({"P": [[1]], "R": [3], "horizon": 2})
        text = self.download("#download-csv", "solution.csv").read_text(encoding="utf-8-sig")
        self.assertEqual(text.split(), ["period,state,action,value", "0,0,0,6", "1,0,0,3"])
