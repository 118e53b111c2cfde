"""Drive the page of a real daemon in headless Chromium. All tests share one browser."""

import atexit
import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import DaemonTest, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # the page must work offline
)


def find_program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH: install chromium and chromium-driver")
    return path


@functools.cache
def get_shared_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    browser = webdriver.Chrome(service=Service(find_program("chromedriver")), options=options)
    atexit.register(browser.quit)
    return browser


class PageTest(DaemonTest):
    """Each test starts on a fresh page, and fails on any script error or breach of the CSP."""

    def setUp(self):
        self.browser = get_shared_browser()
        scratch = tempfile.TemporaryDirectory(prefix="mdpd-browser-")
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)
        self.send_devtools_command(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=scratch.name
        )
        self.set_screen(1360, 900)
        self.set_theme("light")
        self.open()

    def tearDown(self):
        self.browser.get("about:blank")
        # Chromium also logs each 4xx response, which many tests ask for.
        log = self.browser.get_log("browser")
        self.assertEqual([line for line in log if line["source"] != "network"], [])

    def open(self):
        self.browser.get(self.daemon.url)
        self.wait_for("#verdict", "Solved")

    # ---- The browser ----

    def send_devtools_command(self, command, **arguments):
        return self.browser.execute_cdp_cmd(command, arguments)

    def run_script(self, text, *arguments):
        return self.browser.execute_script(text, *arguments)

    def set_screen(self, width, height):
        self.send_devtools_command(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.send_devtools_command("Emulation.setEmulatedMedia", features=features)

    # ---- Reading the page ----

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def get_texts(self, selector):
        """The text of each visible match, read in one step since the page redraws by itself."""
        return self.run_script(
            """return [...document.querySelectorAll(arguments[0])]
                 .filter((one) => one.checkVisibility()).map((one) => one.innerText)""",
            selector,
        )

    def get_text(self, selector):
        return "\n".join(self.get_texts(selector))

    def get_rows(self, selector):
        rows = self.get_texts(f"{selector} tbody tr")
        return [[cell.strip() for cell in row.replace("\n", "").split("\t")] for row in rows]

    def get_column(self, selector, index):
        return self.get_texts(f"{selector} td:nth-child({index + 1})")

    def get_chart_series(self, name):
        """The points of each series of a chart."""
        return self.run_script(
            """const chart = Chart.getChart(document.querySelector(`#${arguments[0]} canvas`));
               return chart?.data.datasets.map((series) => series.data) ?? [];""",
            name,
        )

    def wait_for(self, selector, text):
        try:
            wait_until(lambda: text in self.get_text(selector))
        except AssertionError:
            self.fail(f"no {text!r} in {selector}. The page says:\n{self.get_text('main')[:3000]}")

    def wait_until_idle(self):
        """Wait until the page has no pending request."""
        wait_until(lambda: not self.get_texts("[aria-busy=true], #cancel"), "the page to be idle")
        wait_until(
            lambda: self.run_script("return !document.querySelector('#answer[aria-busy=true]')")
        )

    def download(self, selector, name):
        self.click(selector)
        path = self.directory / name
        wait_until(lambda: path.exists() and path.stat().st_size, name)
        return path

    # ---- Acting as a user ----

    def click(self, selector):
        self.find(selector).click()

    def type(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text)

    def choose(self, selector, label):
        Select(self.find(selector)).select_by_visible_text(label)
        self.wait_until_idle()

    def start_paste(self, request):
        self.click("#model-kind [value=json]")
        self.click("#json")
        self.run_script("arguments[0].select()", self.find("#json"))
        text = request if isinstance(request, str) else json.dumps(request)
        self.send_devtools_command("Input.insertText", text=text)
        self.click("#json-panel button")

    def paste(self, request):
        self.start_paste(request)
        self.wait_until_idle()

    def drop(self, name, content):
        path = self.directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            self.send_devtools_command("Input.dispatchDragEvent", type=step, x=700, y=30, data=data)
        self.wait_for("#file-name", name)
        self.wait_until_idle()

    def edit_policy(self, first, last, action):
        self.type("#edit-from", first)
        self.type("#edit-to", last)
        self.type("#edit-action", action + "\n")
        wait_until(lambda: self.get_texts("#comparison[aria-busy=false]"), "the comparison")

    def assert_shown(self, texts, numbers):
        """The page rounds to six digits."""
        self.assertEqual(len(texts), len(numbers), texts)
        for text, number in zip(texts, numbers):
            self.assertAlmostEqual(float(text), number, delta=1e-5 * abs(number) + 1e-9)
