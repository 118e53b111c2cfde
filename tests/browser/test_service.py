"""Jobs, the key, the reference, other origins, and the page as a whole."""

import http.server
import threading

from browser import PageTest
from harness import SLOW_CONVERGING, FOREST, FOREST_VALUE, ROOT, Daemon, DaemonTest, wait_until
from selenium.webdriver import ActionChains, Keys

KEY = "a-key-for-the-browser-tests"


class Files(DaemonTest):
    variables = {"MDPD_API_KEY": KEY}

    def test_every_file_is_embedded_and_needs_no_key(self):
        directory = ROOT / "server" / "web"
        paths = [path for path in directory.rglob("*") if path.suffix in (".js", ".css", ".svg")]
        self.daemon.key = None
        self.assertGreater(len(paths), 10)
        for path in paths:
            response = self.daemon.get(f"/assets/{path.relative_to(directory)}")
            self.assertEqual((response.status, response.body), (200, path.read_bytes()), path)
        self.assert_problem(self.daemon.get("/assets/types.d.ts"), 404, "not_found")

    def test_the_security_policy_is_strict(self):
        policy = self.daemon.get("/").headers["Content-Security-Policy"]
        sources = {word for rule in policy.split(";") for word in rule.split()[1:]}
        self.assertIn("default-src 'none'", policy)
        self.assertEqual(sources, {"'none'", "'self'", "'script'"})


class Jobs(PageTest):
    def test_a_solve_runs_as_a_job_and_is_opened_and_deleted(self):
        self.paste(FOREST)
        self.click("#run-job")
        self.wait_for("#jobs tr:first-child", "succeeded")
        self.click("nav [href='#solve']")
        self.paste({"P": [[1]], "R": [1]})
        self.click("nav [href='#jobs']")
        self.click("#jobs [name^=Open]")
        self.wait_for("#facts", "A job’s result")
        self.assert_shown(self.get_column("#states", 2), FOREST_VALUE)

        self.click("nav [href='#jobs']")
        job = self.daemon.get("/v1/jobs").json["jobs"][0]["id"]
        saved = self.download(f"#jobs [name=Download-{job}]", f"job-{job}.json")
        self.assertEqual(saved.read_bytes(), self.daemon.get(f"/v1/jobs/{job}/result").body)
        self.click(f"#jobs [name=Delete-{job}]")
        self.browser.switch_to.alert.accept()
        wait_until(lambda: job[:8] not in self.get_text("#jobs"), "the row to go")
        self.assertEqual(self.daemon.get(f"/v1/jobs/{job}").status, 404)

    def test_a_running_job_shows_progress_and_is_cancelled(self):
        job = self.daemon.post("/v1/jobs", SLOW_CONVERGING).json["id"]
        self.click("nav [href='#jobs']")
        self.wait_for("#jobs tr:first-child", "residual")
        self.click(f"#jobs [name=Cancel-{job}]")
        self.wait_for("#jobs tr:first-child", "cancelled")
        self.click(f"#jobs [name=Open-{job}]")
        self.wait_for("#verdict", "Stopped early (cancelled)")


class ManyJobs(PageTest):
    def test_the_list_is_paginated(self):
        jobs = [self.daemon.post("/v1/jobs", FOREST).json["id"][:8] for _ in range(21)]
        self.click("nav [href='#jobs']")
        self.wait_for("#older", "Older")
        first_page = self.get_column("#jobs", 0)
        self.click("#older")
        self.wait_for("#newer", "Newer")
        self.assertCountEqual(first_page + self.get_column("#jobs", 0), jobs)
        self.click("#newer")
        wait_until(lambda: self.get_column("#jobs", 0) == first_page, "the first page")


class Key(PageTest):
    variables = {"MDPD_API_KEY": KEY}

    def open(self):
        self.browser.get(self.daemon.url)
        self.wait_for("#key-dialog", "needs a key")

    def test_the_key_is_asked_for_once_and_never_shown(self):
        self.click("#key-cancel")
        self.wait_for("#problem", "unauthorized")
        self.click("#again")
        self.wait_for("#key-dialog", "needs a key")
        self.type("#key", "wrong\n")
        self.wait_for("#key-dialog", "refused that key")
        self.type("#key", f" {KEY}\n")
        self.wait_for("#verdict", "Solved")
        self.wait_for("#call", "Bearer $MDPD_API_KEY")
        self.assertNotIn(KEY, self.browser.page_source)
        self.browser.refresh()
        self.wait_for("#verdict", "Solved")


class Dashboard(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another origin</title>")

    def log_message(self, *_):
        pass


class WholePage(PageTest):
    def serve_dashboard(self):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Dashboard)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def call_from(self, origin, address, body):
        self.browser.get(origin)
        return self.run_script(
            """const [address, body, key] = arguments;
               const headers = { Authorization: `Bearer ${key}` };
               return fetch(address, { method: "POST", headers, body: JSON.stringify(body) }).then(
                 async (got) => [got.status, await got.json(), got.headers.get("Location")],
                 () => "blocked");""",
            address,
            body,
            KEY,
        )

    def test_only_a_listed_origin_may_call_the_api(self):
        listed, other = self.serve_dashboard(), self.serve_dashboard()
        with Daemon("--cors-origin", listed, MDPD_API_KEY=KEY) as daemon:
            status, response, _ = self.call_from(listed, f"{daemon.url}/v1/solve", FOREST)
            self.assertEqual((status, response["policy"]), (200, [0, 0, 0]))
            status, problem, _ = self.call_from(listed, f"{daemon.url}/v1/solve", {"P": [[2]]})
            self.assertEqual((status, problem["status"]), (422, 422))
            status, job, location = self.call_from(listed, f"{daemon.url}/v1/jobs", FOREST)
            self.assertEqual((status, location), (202, f"/v1/jobs/{job['id']}"))
            self.assertEqual(self.call_from(other, f"{daemon.url}/v1/solve", FOREST), "blocked")
        self.assertIn("CORS", str(self.browser.get_log("browser")))

    def test_a_daemon_that_dies_during_a_solve_is_reported(self):
        with Daemon() as daemon:
            self.browser.get(daemon.url)
            self.wait_for("#verdict", "Solved")
            self.start_paste(SLOW_CONVERGING)
            self.wait_for("#verdict", "Solving")
            daemon.kill()
        self.wait_for("#problem", "Is mdpd still running?")
        self.assertEqual(self.get_texts("#again, #cancel, #states"), ["Solve again"])

    def test_the_reference_lists_every_operation(self):
        paths = self.daemon.get("/openapi.json").json["paths"]
        operations = [
            (method, path) for path in paths for method in paths[path] if method != "parameters"
        ]
        self.click("nav [href='#api']")
        self.wait_for("#api-view", "/v1/solve")
        shown = zip(self.get_texts("#api-view .method"), self.get_texts("#api-view .method + code"))
        self.assertCountEqual([(method.lower(), path) for method, path in shown], operations)
        self.find("#api-view summary").send_keys(Keys.ENTER)
        self.wait_for("#api-view details[open]", "discount")

    def test_the_keyboard_alone_selects_a_state_and_tries_an_action(self):
        def tab_to(label):
            for _ in range(40):
                ActionChains(self.browser).send_keys(Keys.TAB).perform()
                if self.browser.switch_to.active_element.accessible_name == label:
                    return ActionChains(self.browser).send_keys(Keys.ENTER).perform()
            self.fail(f"Tab never reaches {label}")

        tab_to("old")
        self.wait_until_idle()
        self.assertEqual(self.browser.switch_to.active_element.text, "old")
        tab_to("Try run in your own policy")
        self.wait_for("#loss-verdict", "starting from state “old”")

    def test_nothing_overflows_a_narrow_screen(self):
        self.set_screen(340, 700)
        self.daemon.post("/v1/jobs", FOREST)
        self.edit_policy("old", "", "run")
        for view, text in (("solve", "Yours"), ("jobs", "Delete"), ("api", "/v1/solve")):
            self.click(f"nav [href='#{view}']")
            self.wait_for(f"#{view}-view", text)
            self.run_script(
                "document.querySelectorAll('details').forEach((one) => (one.open = true))"
            )
            self.assertLessEqual(
                self.run_script("return document.documentElement.scrollWidth"), 340, view
            )

    def test_the_page_and_its_charts_follow_the_theme(self):
        def get_colours():
            return self.run_script(
                """return [getComputedStyle(document.body).backgroundColor,
                           Chart.getChart(arguments[0]).data.datasets[0].backgroundColor[0]]""",
                self.find("#value-chart canvas"),
            )

        light = get_colours()
        self.set_theme("dark")
        wait_until(lambda: not set(get_colours()) & set(light), "darker colours")
