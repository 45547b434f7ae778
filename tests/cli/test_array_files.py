"""Arrays as .npy and as tables in text, seen through a stencil of no steps."""

# ctest: cpu=1

import importlib.util
import itertools
import struct
import subprocess
import unittest

from support import THREE, Case, main

COPY = "--preset box --steps 0 -o out.npy"
TABLE = ((2, 3), [0.5, -2.0, 1500.125, 1.0, 0.25, 3.0])


def npy(descr, shape, data, fortran=False, version=1):
    header = f"{{'descr': {descr!r}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    return (
        b"\x93NUMPY"
        + bytes([version, 0])
        + len(header).to_bytes(2 if version == 1 else 4, "little")
        + header
        + data
    )


class ArrayCase(Case):
    def loaded(self, content, flags=""):
        self.write("field", content)
        self.notices = self.run_yoke("stencil field", COPY, flags).stderr
        return self.read_npy("out.npy")

    def all_refused(self, cases):
        for content, *phrases in cases:
            with self.subTest(content=content):
                self.write("f", content)
                self.refused(f"stencil f {COPY}", *phrases)


class Npy(ArrayCase):
    def test_every_type_order_and_version(self):
        codes = dict(
            zip(["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"], "?bBhHiIqQefd")
        )
        for i, (kind, order, fortran) in enumerate(itertools.product(codes, "<>", (False, True))):
            values = [1, 0, 0, 1, 1, 0] if kind == "b1" else [1, 2, 3, 4, 100, 6 if kind[0] == "u" else -6]
            stored = [values[j] for j in (0, 3, 1, 4, 2, 5)] if fortran else values
            content = npy(
                order + kind, (2, 3), struct.pack(f"{order}6{codes[kind]}", *stored), fortran, i % 3 + 1
            )
            self.assertEqual(self.loaded(content), ((2, 3), values), content)

    def test_from_a_pipe(self):
        values = list(range(300000))
        self.write_npy("big.npy", (300, 1000), values)
        content = (self.folder / "big.npy").read_bytes()
        self.run_yoke("stencil -", COPY, "--devices", THREE, stdin=self.pipe_of("big.npy"))
        self.assertEqual(self.read_npy("out.npy"), ((300, 1000), values))
        self.write("short.npy", content[:-1])
        self.refused(
            f"stencil - {COPY}", "promises 2400000", "holds 2399999", stdin=self.pipe_of("short.npy")
        )
        self.write("vast.npy", npy("<f8", (2**40,), bytes(8)))
        self.refused(f"stencil - {COPY}", "holds 8", stdin=self.pipe_of("vast.npy"))
        self.write("vast.npy", npy("<f8", (2**50,), bytes(70 << 20)))
        self.refused(f"stencil - {COPY}", "more than memory", stdin=self.pipe_of("vast.npy"))

    def pipe_of(self, name):
        writer = subprocess.Popen(["cat", name], cwd=self.folder, stdout=subprocess.PIPE)
        self.addCleanup(writer.wait)
        self.addCleanup(writer.stdout.close)
        return writer.stdout

    def test_what_is_not_numbers_is_refused_by_name(self):
        self.all_refused(
            [
                (npy([("x", "<f8")], (1,), bytes(8)), "records"),
                (npy("|O", (1,), bytes(8)), "objects"),
                (npy("<c16", (1,), bytes(16)), "complex"),
                (npy("<U2", (1,), bytes(8)), "text"),
                (npy("<f8", (0, 3), b""), "empty"),
                (npy("<f8", (2,), bytes(15)), "promises 16", "holds 15"),
                (npy("<f8", (2,), bytes(17)), "promises 16", "holds 17"),
                (npy("<f8", (2**32, 2**32), b""), "holds 0"),
                (npy("<f8", (2,), b"")[:20], "within its header"),
                (b"PK\3\4....", ".npz"),
            ]
        )

    @unittest.skipUnless(importlib.util.find_spec("numpy"), "NumPy is not installed")
    def test_numpy_files_go_in_and_come_out(self):
        import numpy

        field = numpy.random.default_rng(1).standard_normal((40, 30)) * 10.0 ** numpy.arange(-150, 150, 10)
        numpy.save(self.folder / "a.npy", field.T.copy().T)
        numpy.savetxt(self.folder / "b.txt", field, header="made by savetxt")
        for name in ("a.npy", "b.txt"):
            self.run_yoke("stencil", name, COPY)
            self.assertTrue(numpy.array_equal(numpy.load(self.folder / "out.npy"), field), name)


class Tables(ArrayCase):
    def test_forms_of_one_table(self):
        plain = "0.5,-2,1500.125\n1,0.25,3\n"
        european = "0,5;-2;1500,125\n1;0,25;3\n"
        for content in [
            plain,
            plain.replace(",", "  ").replace("\n", "\r"),
            plain.replace(",", "\t").encode("utf-16"),
            plain.replace("\n", ",\r\n").encode("utf-8-sig"),
            european,
            european.replace(";", "\t"),
            european.replace(";", " "),
            '"0,5","-2","1500,125"\n"1","0,25","3"',
            "# note\n.5 \u22122 1.500125D3 # note\n\n+1. 25E-2 3\n",
            "Heat 2024,,\n,,\nx,y,z\n" + plain,
            ",0,1,2\n0,0.5,-2,1500.125\n1,1,0.25,3\n",
            "0,1,2\n0.5,-2.0,1500.125\n1.0,0.25,3.0\n",
            "row,x,y,z,state\ntop,0.5,-2,1500.125,ok\nlow,1,0.25,3,ok\n",
            '"x" "y" "z"\n"1" 0.5 -2 1500.125\n"2" 1 0.25 3\n',
        ]:
            with self.subTest(content=content):
                self.assertEqual(self.loaded(content), TABLE)

    def test_what_was_assumed_is_said(self):
        for content, shape, phrase in [
            ("a b\n1 2\n", (2,), "field:2: took what is above this line as a header"),
            ("0 1 2\n3 4 5\n", (2, 3), "took this row as data"),
            ("0,5\n1,25\n", (2, 2), "comma as a separator"),
        ]:
            self.assertEqual(self.loaded(content)[0], shape)
            self.assertIn(phrase, self.notices)

    def test_bad_cells_and_doubtful_commas(self):
        self.all_refused(
            [
                ("1 2\n3\n", "f:2:", "1 numbers", "first has 2"),
                ("1 2\n3 4 5\n", "f:2:", "3 numbers"),
                ("1,,3\n4,5,6\n", "f:1:", "column 2 is empty"),
                ("n/a,2\n3,4\n", "f:1:", "'n/a'"),
                ("1,2\n#N/A,4\n", "f:2:", "#N/A"),
                ("1 2\n3 4x\n", "f:2:", "'4x'"),
                ("1 1e999\n", "too large"),
                ("1,234\t5\n", "decimals or thousands"),
                ("0,5;1.234\n", "decimal mark"),
                ("# nothing\n", "no numbers"),
            ]
        )


if __name__ == "__main__":
    main()
