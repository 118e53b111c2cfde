"""The page and the API behind nginx, with a bare proxy_pass and as documented."""

import contextlib
import copy
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import FOREST, ROOT, SLOW_CONVERGING, Daemon, wait_until

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
BARE_LOCATION = "location / { proxy_pass http://127.0.0.1:8080; }"
CONFIGURATION = """
daemon off; master_process off; pid {root}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {root}; proxy_temp_path {root};
    fastcgi_temp_path {root}; uwsgi_temp_path {root}; scgi_temp_path {root};
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""
SITE = {"Host": "mdp.example:8443", "Origin": "https://mdp.example:8443"}


class Nginx(unittest.TestCase):
    def start_proxy(self, location, *flags):
        daemon = self.enterContext(Daemon(*flags))
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        proxy = copy.copy(daemon)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            proxy.port = unused.getsockname()[1]
        location = location.replace(":8080", f":{daemon.port}")
        path = root / "nginx.conf"
        path.write_text(CONFIGURATION.format(root=root, port=proxy.port, location=location))
        process = subprocess.Popen([NGINX, "-e", "stderr", "-c", path])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_until((root / "pid").exists, "nginx to listen")
        return proxy

    def test_a_bare_proxy_pass_serves_the_page(self):
        proxy = self.start_proxy(BARE_LOCATION)
        for path in ("/", "/assets/main.js", "/openapi.json"):
            self.assertEqual(proxy.get(path, SITE).status, 200, path)
        for site, status in [("same-origin", 200), ("same-site", 403), ("cross-site", 403)]:
            response = proxy.post("/v1/solve", FOREST, SITE | {"Sec-Fetch-Site": site})
            self.assertEqual(response.status, status, site)
        self.assertIn("Host header", proxy.post("/v1/solve", FOREST, SITE).json["detail"])

    def test_the_documented_configuration(self):
        (location,) = re.findall(
            r"```nginx\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.S
        )
        proxy = self.start_proxy(location, "--allowed-host", "mdp.example")
        large_body = json.dumps(FOREST) + " " * 5_000_000
        self.assertEqual(proxy.post("/v1/solve", large_body, SITE).json["policy"], [0, 0, 0])
        for foreign in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
            self.assertEqual(proxy.post("/v1/solve", FOREST, SITE | foreign).status, 403)
        with contextlib.closing(proxy.stream_events("/v1/solve", SLOW_CONVERGING)) as events:
            self.assertEqual(next(events)[0], "progress")
