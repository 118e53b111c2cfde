"""Start mdpd under resource limits, or with mounts that only it can see."""

import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import harness

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def is_sanitized() -> bool:
    binary = Path(harness.MDPD).read_bytes()
    return b"__asan_init" in binary or b"__tsan_init" in binary


def wrap_mdpd(test: unittest.TestCase, setup: str, private_mounts: bool = False) -> None:
    """For the rest of `test`, run the shell command `setup` in each mdpd process before exec."""
    prefix = UNSHARE if private_mounts else []
    if prefix and subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        test.skipTest("mount namespaces are not permitted")
    command = shlex.join([*prefix, "sh", "-ec", f'{setup}; exec "$0" "$@"', harness.MDPD])
    script = Path(test.enterContext(tempfile.TemporaryDirectory()), "mdpd")
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    test.enterContext(mock.patch("harness.MDPD", str(script)))
