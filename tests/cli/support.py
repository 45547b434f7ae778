"""Runs the yoke program for the tests. A script is started as `script YOKE DEVICE [DATA_DIR]`."""

import array
import ast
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


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def environment(**changes):
    merged = {**os.environ, "YOKE_DEVICES": DEVICE, "YOKE_CHECK": "", **changes}
    return {name: value for name, value in merged.items() if value is not None}


def words(arguments):
    """Strings are split at blanks, and paths are kept whole."""
    return [word for item in arguments for word in (item.split() if isinstance(item, str) else [str(item)])]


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


def main():
    if ON_GPU:
        probe = subprocess.run(
            [YOKE, "fill", "--shape", "1"], env=environment(), capture_output=True, text=True, check=False
        )
        if "cannot be used" in probe.stderr:
            skip_all(probe.stderr)
    unittest.main(argv=sys.argv[:1])
