"""Stencils, fills and resident arrays, with NumPy. ctest: cpu=1"""

import os
import subprocess
from pathlib import Path

from packaged import Case, needs, noise, np, yoke
from support import THREE, main

HEAT = {"preset": "heat", "steps": 3}


class Stencils(Case):
    @needs("scipy")
    def test_a_step_is_scipys(self):
        from scipy import ndimage

        for shape in ((30,), (12, 9), (6, 5, 7)):
            u, forcing = noise(*shape, dtype="f8"), noise(*shape) - 1
            weights = noise(*(3, 5, 1)[: len(shape)], dtype="f8")
            for mode, cval in (("wrap", None), ("reflect", None), ("constant", 2.5)):
                expected = u
                for _ in range(2):
                    expected = ndimage.correlate(expected, weights, mode=mode, cval=cval or 0) + forcing
                options = {"weights": weights, "boundary": mode, "cval": cval, "forcing": forcing}
                np.testing.assert_allclose(
                    yoke.stencil(u, steps=2, devices=THREE, **options), expected, 1e-12
                )

    def test_the_command_gives_the_same_bits(self):
        u, report = noise(20, 16), {}
        np.save(self.folder / "u.npy", u)
        for boundary in ("fixed", "reflect,y=wrap,x-=constant:100"):
            theirs = self.report(
                f"stencil u.npy --preset upwind --coef 0.1,-0.3 --steps 5 --boundary {boundary} -o o.npy"
            )
            ours = yoke.stencil(
                u, preset="upwind", coef=(0.1, -0.3), steps=5, boundary=boundary, report=report
            )
            self.assert_same(ours, np.load(self.folder / "o.npy"))
            self.assertEqual(report["checksum"], int(theirs["checksum"], 16))

    def test_any_layout_gives_the_same_and_is_left_alone(self):
        u = noise(12, 16)
        expected = yoke.stencil(u, verify=True, **HEAT)
        np.save(self.folder / "u.npy", u)
        odd = np.frombuffer(b"x" + u.tobytes(), "f4", offset=1).reshape(u.shape)
        off_by_a_cell = np.append(np.float32(0), u)[1:].reshape(u.shape)
        strided, backwards = np.repeat(u, 2, axis=1)[:, ::2], u[::-1].copy()[::-1]
        mapped = np.load(self.folder / "u.npy", mmap_mode="r")
        for given in (
            u,
            np.asfortranarray(u),
            strided,
            backwards,
            u.astype(">f4"),
            odd,
            off_by_a_cell,
            mapped,
        ):
            for devices in (None, THREE):
                self.assert_same(yoke.stencil(given, devices=devices, **HEAT), expected)
            self.assert_same(np.array(given, "f4"), noise(12, 16))
        unmoved = yoke.stencil(u, preset="box", steps=0)
        self.assert_same(unmoved, u)
        self.assertFalse(np.shares_memory(unmoved, u))

    def test_integers_become_floats_that_hold_them(self):
        for given, expected in (("?", "f4"), ("u1", "f4"), ("f2", "f4"), ("i4", "f8"), ("u8", "f8")):
            self.assert_same(
                yoke.stencil(np.eye(4, dtype=given), **HEAT), yoke.stencil(np.eye(4, dtype=expected), **HEAT)
            )
        self.assert_same(yoke.stencil([0, 8, 0], preset="heat", steps=1, dtype="f32"), np.float32([0, 6, 0]))

    def test_tolerance_and_strictness(self):
        u, report = noise(8, 8), {}
        yoke.stencil(u, preset="jacobi", steps=10**6, tol=1e-6, strict=True, report=report)
        self.assertTrue(report["converged"] and report["steps"] < 1000 and report["residual"] <= 1e-6)
        once = yoke.stencil(u, preset="jacobi", steps=1, tol=0, report=report)
        self.assertEqual((report["converged"], np.float32(report["residual"])), (False, abs(once - u).max()))
        strict = {"strict": True, "error": yoke.WrongResultError, **HEAT}
        self.assert_refused("did not converge", yoke.stencil, u, tol=1e-9, **strict)
        u[4, 4] = np.nan
        with self.assertWarnsRegex(yoke.Notice, "NaN or infinite") as caught:
            self.assert_refused("not finite after step 3", yoke.stencil, u, **strict)
        self.assertEqual(Path(caught.filename).name, "packaged.py")

    def test_snapshots(self):
        u = noise(8, 8)
        yoke.stencil(u, preset="box", steps=4, first_step=10, every=2, output=self.folder / "u.npy")
        self.assertEqual(self.files(), ["u.000012.npy", "u.000014.npy"])
        self.assert_same(np.load(self.folder / "u.000012.npy"), yoke.stencil(u, preset="box", steps=2))

    def test_bad_arguments(self):
        u = noise(8, 8)
        for words, changes in [
            ("steps is a whole number", {"steps": -1}),
            ("steps is a whole number", {"steps": 2.5}),
            ("fuse is a whole number", {"fuse": 2**32 + 1}),
            ("either weights", {"weights": np.ones((3, 3))}),
            ("preset is one of", {"preset": "cold"}),
            ("weights have 1 axes", {"preset": None, "weights": [1, 2, 1]}),
            ("odd", {"preset": None, "weights": np.ones((2, 2))}),
            ("one per axis, not 4", {"coef": [0.1] * 4}),
            ("sideways", {"boundary": "sideways"}),
            ("cval goes with", {"cval": 1}),
            ("shape and type", {"forcing": noise(8, 7)}),
            ("snapshots need", {"every": 2}),
            ("in_place needs", {"in_place": True}),
            ("device list", {"devices": "gpu"}),
            ("f32 or f64", {"dtype": "i32"}),
        ]:
            self.assert_refused(words, yoke.stencil, u, **{**HEAT, **changes})
        for words, given in [
            ("complex", u * 1j),
            ("not real numbers", "u.npy"),
            ("not an array", [[1], [1, 2]]),
            ("masked", np.ma.masked_less(u, 0.5)),
            ("empty", u[:0]),
            ("axes, not 0", 1.0),
            ("1 to 3 axes", noise(2, 2, 2, 2)),
        ]:
            self.assert_refused(words, yoke.stencil, given, **HEAT)


class ResidentArrays(Case):
    def test_fills(self):
        self.assert_same(np.asarray(yoke.fill((3, 4), iota=True, dtype="i64")), np.arange(12).reshape(3, 4))
        self.assert_same(yoke.fill(2, -(2**62) - 1, dtype=np.int64)[:], [-(2**62) - 1] * 2)
        self.assert_same(yoke.fill(8, pulse=True)[:], np.float32([0, 0, 0, 1, 1, 0, 0, 0]))
        self.assert_same(yoke.fill(np.array([2]), 0)[:], np.float32([0, 0]))
        self.run_yoke("fill --shape 5x7 --random 0 -o r.npy")
        self.assert_same(yoke.fill((5, 7), random=0, devices=THREE)[:], np.load(self.folder / "r.npy"))
        self.assert_refused("only one", yoke.fill, 3, 1, iota=True)
        self.assert_refused("whole number", yoke.fill, 3, 1.5, dtype="i32")
        self.assert_refused("dtype is", yoke.fill, 3, dtype="u1")
        self.assert_refused("needed", yoke.fill, 2**50, error=yoke.OutOfMemoryError)

    def test_rows_sums_and_files(self):
        values = np.arange(35).reshape(7, 5)
        with yoke.Array(values, devices=THREE) as array:
            array[2:-1] = values[2:-1] = -values[:4]
            self.assert_same(array[1:5], values[1:5])
            self.assertEqual(array[9:].shape, (0, 5))
            self.assertEqual((array.sum(), array.min(), array.max()), (values.sum(), -19, 34))
            self.assert_refused("shape", array.__setitem__, slice(2), values)
            self.assert_refused("range of rows", array.__getitem__, slice(0, 4, 2))
            self.assert_refused("missing", array.save, self.folder / "missing/a.npy", error=yoke.OutputError)
            array.save(self.folder / "a.npy")
        self.assert_refused("closed", array.sum)
        self.assert_same(yoke.Array(self.folder / "a.npy")[:], values)
        self.assert_refused("b.npy", yoke.Array, self.folder / "b.npy", error=yoke.InputError)

    def test_stencils_copy_unless_in_place(self):
        u = noise(9, 8)
        expected = yoke.stencil(u, forcing=u, **HEAT)
        array, forcing = yoke.Array(u, devices=THREE), yoke.Array(u, devices=THREE)
        later = yoke.stencil(array, forcing=forcing, **HEAT)
        self.assertIs(later.team, array.team)
        self.assert_same(later[:], expected)
        self.assert_same(array[:], u)
        self.assertIs(yoke.stencil(array, forcing=forcing, in_place=True, **HEAT), array)
        self.assert_same(array[:], expected)

    def test_views_follow_the_array(self):
        u = noise(9, 8)
        array = yoke.Array(u, devices=THREE)
        self.assertEqual([each.rows for each in array.partitions()], [range(3), range(3, 6), range(6, 9)])
        views = [np.from_dlpack(each) for each in array.partitions()]
        yoke.stencil(array, in_place=True, **HEAT)
        self.assert_same(np.concatenate(views), yoke.stencil(u, **HEAT))
        self.assert_refused("several pieces", np.from_dlpack, array, error=BufferError)

    def test_an_array_may_use_the_callers_memory(self):
        for devices in (None, THREE):
            u = noise(9, 8)
            yoke.stencil(yoke.Array(u, devices=devices, copy=False), in_place=True, **HEAT)
            self.assert_same(u, yoke.stencil(noise(9, 8), **HEAT))
        for given in (u.T, u.astype("f2"), np.broadcast_to(u, u.shape), [1.0]):
            self.assert_refused("without a copy|cannot be shared", yoke.Array, given, copy=False)


class Binding(Case):
    def test_structs_and_functions_match_the_headers(self):
        import ctypes

        lines = [f"#include <yoke/{name}.h>" for name in ("evolve", "graphs", "memory", "server")]
        for struct in vars(yoke._capi).values():
            if isinstance(struct, type) and struct.__name__.startswith("yoke_"):
                name = struct.__name__
                lines.append(f'_Static_assert(sizeof({name}) >= {ctypes.sizeof(struct)}, "{name}");')
                for field, member in struct._fields_:
                    place = f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
                    size = f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(member)}"
                    lines.append(f'_Static_assert({place} && {size}, "{name}.{field}");')
        calls = {name: letters for name, letters in yoke._capi.FUNCTIONS.items() if "_python_" not in name}
        for name, letters in calls.items():
            arguments = ", ".join("(void *)0" if letter == "p" else "1" for letter in letters)
            lines.append(f"void call_{name}(void) {{ {name}({arguments}); }}")
        self.assertGreater(len(lines), 200)
        self.write("check.c", "\n".join(lines))
        include = Path(__file__).parents[2] / "include"
        command = [os.environ.get("CC", "cc"), "-fsyntax-only", "-Werror", "-I", include, "check.c"]
        subprocess.run(command, cwd=self.folder, check=True)


main()
