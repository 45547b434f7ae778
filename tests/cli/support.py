"""Runs the yoke program for the tests. A script is started as `script YOKE DEVICE [DATA_DIR]`."""

import array
import ast
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

YOKE = str(Path(sys.argv[1]).resolve())
DEVICE = sys.argv[2]
THREE = ",".join([DEVICE] * 3)
DATA = Path(sys.argv[3]).resolve() if len(sys.argv) > 3 else None
ON_GPU = DEVICE != "cpu"
SKIPPED = 77
TYPE_CODES = {"<f4": "f", "<f8": "d", "<i4": "i", "<i8": "q"}

# For a test or a class. Starting CUDA takes most of a second, for every process.
cpu_only = unittest.skipIf(ON_GPU, "does not depend on the device")


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def environment(**changes):
    # A context with fewer hardware queues starts in half the time. The tests in C keep the usual number.
    merged = {
        "CUDA_DEVICE_MAX_CONNECTIONS": "2",
        **os.environ,
        "YOKE_DEVICES": DEVICE,
        "YOKE_CHECK": "",
        **changes,
    }
    return {name: value for name, value in merged.items() if value is not None}


def words(arguments):
    """Strings are split at blanks, and paths are kept whole."""
    return [word for item in arguments for word in (item.split() if isinstance(item, str) else [str(item)])]


def processes(parent, name=None):
    """The ids of the living children of `parent` that have that name. None stands for any, in both."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            pid, own_name, state, own_parent = path.read_text().split()[:4]
            if (
                (name is None or own_name == f"({name})")
                and state != "Z"
                and parent in (None, int(own_parent))
            ):
                found.add(pid)
    return found


class Case(unittest.TestCase):
    """Each test runs in a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_yoke(self, *arguments, code=0, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [YOKE, *words(arguments)],
            cwd=self.folder,
            env=environment(**(env or {})),
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
            **options,
        )
        self.assertEqual(done.returncode, code, f"{arguments}: {done.stderr}")
        return done

    def report(self, *arguments, **options):
        lines = self.run_yoke(*arguments, "--json", **options).stdout.splitlines()
        self.assertEqual(len(lines), 1)
        return json.loads(lines[0], parse_constant=self.fail)

    def batch(self, lines, *arguments, **options):
        """Runs the tasks in one process, and gives their reports in the order of the lines."""
        self.write("batch.jobs", "".join(line + "\n" for line in lines))
        output = self.run_yoke("run batch.jobs --json", *arguments, **options).stdout
        reports = sorted(map(json.loads, output.splitlines()), key=lambda report: report["line"])
        self.assertEqual({report["line"] for report in reports}, set(range(1, len(lines) + 1)))
        return reports

    def refused(self, arguments, *phrases, code=2, **options):
        done = self.run_yoke(arguments, code=code, **options)
        self.assertEqual(done.stdout, "")
        for phrase in phrases:
            self.assertIn(phrase, done.stderr, arguments)

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def write_npy(self, name, shape, values, descr="<f8"):
        header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {tuple(shape)}, }}\n".encode()
        data = array.array(TYPE_CODES[descr], values).tobytes()
        self.write(name, b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + data)

    def read_npy(self, name):
        """The shape, and the values as a flat list."""
        content = (self.folder / name).read_bytes()
        end = 10 + int.from_bytes(content[8:10], "little")
        header = ast.literal_eval(content[10:end].decode())
        return header["shape"], array.array(TYPE_CODES[header["descr"]], content[end:]).tolist()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


def is_skipped(test):
    return any(getattr(x, "__unittest_skip__", False) for x in (test, getattr(test, test._testMethodName)))


def own_tests():
    """With YOKE_TEST_SHARD=I/N, the Ith of every N. Those that will run are dealt out first, evenly."""
    own, shards = map(int, os.environ.get("YOKE_TEST_SHARD", "1/1").split("/"))
    classes = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    tests = [test for suite in classes for test in suite if os.environ.get("YOKE_TEST_NAME", "") in test.id()]
    if not tests:
        sys.exit("there are no such tests")
    return sorted(tests, key=is_skipped)[own - 1 :: shards]


def main():
    tests = own_tests()
    if ON_GPU and not all(map(is_skipped, tests)):
        # Asking for a GPU that nobody has counts them, and starts no context.
        probe = subprocess.run(
            [YOKE, "fill", "--shape", "1", "--devices", "9999"],
            env=environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        if "cannot be used" in probe.stderr:
            skip_all(probe.stderr)
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(tests))
    if not result.wasSuccessful():
        sys.exit(1)
    if len(result.skipped) == len(tests):
        skip_all("none of these tests runs here")
