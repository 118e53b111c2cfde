"""What `make install` and `make deb` deliver, used from outside the checkout."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import harness
from harness import FOREST, FOREST_VALUE, ROOT, Daemon, run_mdpd

BUILD = os.path.relpath(Path(harness.MDPD).parent, ROOT)
PREFIX = "/opt/mdpd"


def run_command(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_make(*arguments):
    return run_command("make", "-C", ROOT, f"BUILD={BUILD}", *arguments, MAKEFLAGS="")


def list_files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


class Staged(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_works(self, binary):
        with mock.patch.object(harness, "MDPD", str(binary)):
            value = json.loads(run_mdpd("solve", "-", stdin=FOREST).stdout)["value"]
            self.assertEqual([round(number, 3) for number in value], FOREST_VALUE)
            with Daemon() as daemon:
                page = daemon.get("/")
        self.assertEqual(page.status, 200)
        self.assertIn(b"<title>mdpd", page.body)


class Install(Staged):
    def setUp(self):
        super().setUp()
        self.where = (f"DESTDIR={self.root}", f"PREFIX={PREFIX}")
        self.prefix = self.root / PREFIX[1:]
        run_make("install", *self.where)

    def test_layout(self):
        expected = {
            "bin/mdpd",
            "include/mdp.h",
            "include/mdp_program.h",
            "include/mdp_templates.h",
            "lib/libmdp.so",
            "lib/libmdp.so.1",
            "lib/pkgconfig/mdp.pc",
            "lib/systemd/system/mdpd.service",
            "share/man/man1/mdpd.1",
        }
        self.assertEqual(list_files(self.prefix), expected)

    def test_uninstall_leaves_no_file(self):
        run_make("uninstall", *self.where)
        self.assertEqual(list_files(self.root), set())

    def test_daemon_solves_and_serves_its_page(self):
        self.assert_works(self.prefix / "bin/mdpd")

    def test_unit_starts_the_installed_daemon(self):
        unit = (self.prefix / "lib/systemd/system/mdpd.service").read_text()
        self.assertIn(f"\nExecStart={PREFIX}/bin/mdpd serve\n", unit)
        self.assertIn("\nRestart=on-failure\n", unit)
        self.assertIn("\nRestartSec=5\n", unit)

    def test_manual_is_valid_and_names_every_flag(self):
        page = self.prefix / "share/man/man1/mdpd.1"
        text = re.sub(".\b", "", run_command("mandoc", "-Wwarning", "-Tascii", page))
        flags = set(re.findall(r"--[a-z-]+", run_mdpd("serve", "--help").stdout))
        self.assertIn("--listen", flags)
        self.assertEqual({flag for flag in flags if flag not in text}, set())

    def test_library_exports_just_what_its_headers_declare(self):
        header = run_command("cc", "-E", "-P", *(self.prefix / "include").iterdir())
        declared = set(re.findall(r"^(?!typedef)\w.*\b(mdp_\w+)\(", header, re.MULTILINE))
        exported = run_command(
            "nm", "--dynamic", "--defined-only", "-j", self.prefix / "lib/libmdp.so"
        )
        self.assertEqual(set(exported.split()), declared)

    def compile_and_run(self, compiler, standard, source):
        flags = run_command(
            *("pkg-config", "--cflags", "--libs", "mdp"),
            PKG_CONFIG_PATH=str(self.prefix / "lib/pkgconfig"),
            PKG_CONFIG_SYSROOT_DIR=str(self.root),
        )
        program = self.root / "program"
        strict = (f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror")
        run_command(compiler, *strict, ROOT / source, *flags.split(), "-o", program)
        return run_command(program, LD_LIBRARY_PATH=str(self.prefix / "lib"))

    def test_headers_link_from_cpp(self):
        self.assertEqual(
            self.compile_and_run("c++", "c++11", "tests/packaging/link_from_cpp.cpp"), ""
        )

    def test_example_builds_against_the_library(self):
        self.assertEqual(
            self.compile_and_run("cc", "c11", "docs/library-example.c").splitlines(),
            [f"age {age}: wait, worth {value}" for age, value in enumerate(FOREST_VALUE)],
        )


class Package(Staged):
    def test_package_works_and_names_its_libraries(self):
        run_make("deb")
        package = max((ROOT / BUILD).glob("mdpd_*.deb"), key=os.path.getmtime)
        depends = run_command("dpkg-deb", "--field", package, "Depends")
        for library in ("libmicrohttpd", "libjansson", "libklu", "libpq", "libopenblas0-pthread"):
            self.assertIn(library, depends)
        run_command("dpkg-deb", "--extract", package, self.root)
        self.assert_works(self.root / "usr/bin/mdpd")
