"""Imports the package for the tests, with the device under test as its default, and notices as errors."""

import importlib
import importlib.util
import os
import subprocess
import sys
import textwrap
import unittest
import warnings

import support

if sys.version_info < (3, 9) or not importlib.util.find_spec("numpy"):
    support.skip_all("needs Python 3.9 and NumPy")
os.environ["YOKE_DEVICES"] = support.DEVICE
np = importlib.import_module("numpy")
yoke = importlib.import_module("yoke")


def needs(*modules):
    return unittest.skipUnless(all(map(importlib.util.find_spec, modules)), f"needs {' and '.join(modules)}")


def noise(*shape, dtype="f4"):
    return np.random.default_rng(1).random(shape).astype(dtype)


class Case(support.Case):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("error", yoke.Notice)

    def assert_same(self, found, expected):
        expected = np.asarray(expected)
        self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
        np.testing.assert_array_equal(found, expected)

    def assert_refused(self, words, function, *arguments, error=yoke.ArgumentError, **options):
        with self.assertRaisesRegex(error, words):
            function(*arguments, **options)

    def run_script(self, source, **options):
        """Runs it in a Python of its own, which must end well, and gives what it printed."""
        command = [sys.executable, "-B", "-c", "import numpy as np, yoke\n" + textwrap.dedent(source)]
        options.setdefault("stderr", subprocess.STDOUT)
        done = subprocess.run(
            command, stdout=subprocess.PIPE, text=True, timeout=120, cwd=self.folder, **options
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout
