"""yoke.evolve, with NumPy. ctest: cpu=1"""

import subprocess
import sys
from pathlib import Path

from packaged import Case, noise, np, yoke
from support import THREE, main

WAVE = "u' = 2*u - old + k*c*laplace(u); old' = u; k = 0.25; boundary: wrap"


def wave(u, c, k, steps):
    old = np.zeros_like(u)
    for _ in range(steps):
        around = sum(np.roll(u, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        u, old = 2 * u - old + k * c * (around - 4 * u), u
    return u, old


class Models(Case):
    def test_fields_come_back_by_name(self):
        u, c = noise(9, 8, dtype="f8"), noise(9, 8) > 0.5
        fields = yoke.evolve(
            WAVE, {"u": np.asfortranarray(u), "c": c, "k": np.float32(0.125)}, steps=5, devices=THREE
        )
        self.assertEqual(list(fields), ["u", "old"])
        np.testing.assert_allclose(list(fields.values()), wave(u, c, 0.125, 5), 1e-11)
        self.assert_same(u, noise(9, 8, dtype="f8"))

    def test_the_command_gives_the_same_bits(self):
        model, report = "start u = random(); u' = u + t*laplace(u)/100", {}
        self.write("model.txt", model)
        theirs = self.report("evolve model.txt --shape 6x7 --steps 4 --first-step 2 --seed 5 -o out.npy")
        ours = yoke.evolve(model, shape=(6, 7), steps=4, first_step=2, seed=5, report=report)
        self.assert_same(ours["u"], np.load(self.folder / "out.u.npy"))
        self.assertEqual(report["checksum"], int(theirs["checksum"], 16))

    def test_sources_and_receivers(self):
        inject, record = {"u": ([[1, 2]], [1, 10, 100])}, {"u": [[1, 2], [0, 0]]}
        fields = yoke.evolve(
            "u' = u + 1", {"u": np.zeros((3, 3), "i4")}, steps=3, inject=inject, record=record
        )
        self.assert_same(fields["u.record"], np.float32([[2, 1], [13, 2], [114, 3]]))

    def test_resident_fields_keep_their_own_memory(self):
        for steps in (1, 2, 3):
            u, old, c = noise(8, 8), np.zeros((8, 8), "f4"), noise(8, 8)
            expected = yoke.evolve(WAVE, {"u": u, "c": c}, steps=steps)
            given = {"u": yoke.Array(u, copy=False), "old": yoke.Array(old, copy=False), "c": c}
            self.assert_same(yoke.evolve(WAVE, given, steps=steps)["old"][:], expected["old"])
            self.assertIs(yoke.evolve(WAVE, given, steps=steps, fuse=1, in_place=True)["u"], given["u"])
            self.assert_same(u, expected["u"])
            self.assert_same(old, expected["old"])

    def test_snapshots_of_chosen_fields(self):
        values = {"u": noise(4, 4), "c": 1}
        old = yoke.evolve(WAVE, values, steps=2, every=2, output=self.folder / "w.npy", save="old")["old"]
        self.assertEqual(self.files(), ["w.old.000002.npy"])
        self.assert_same(np.load(self.folder / "w.old.000002.npy"), old)

    def test_pictures(self):
        cube = yoke.fill((4, 5, 6), random=1)
        try:
            cube.draw(self.folder / "ours.png", range=(0.25, 2), slice=("y", 1))
        except yoke.ArgumentError as refusal:
            self.assertIn("libpng", str(refusal))
            self.skipTest("needs libpng")
        cube.save(self.folder / "u.npy")
        self.run_yoke("stencil u.npy --preset box --steps 0 --png theirs.png --range 0.25,2 --slice y=1")
        self.assertEqual((self.folder / "ours.png").read_bytes(), (self.folder / "theirs.png").read_bytes())
        example = Path(__file__).parents[2] / "examples/spots.py"
        subprocess.run(
            [sys.executable, "-B", example, "20"], cwd=self.folder, check=True, capture_output=True
        )
        self.assertEqual((self.folder / "spots.png").read_bytes()[:4], b"\x89PNG")

    def test_mistakes(self):
        u = noise(4, 4)
        self.assert_refused("speed", yoke.evolve, "u' = u*speed", {"u": u}, steps=1, error=yoke.InputError)
        for words, values, options in [
            ("unused", {"u": u, "c": 1, "unused": 1}, {}),
            (r"c has \(3, 4\)", {"u": u, "c": u[1:]}, {}),
            ("neither an array nor", {"c": 1}, {}),
            ("is a number", {"u": u, "c": "fast"}, {}),
            ("cells are integers", {"u": u, "c": 1}, {"record": {"u": [1, 2]}}),
            ("series has shape", {"u": u, "c": 1}, {"inject": {"u": ([[1, 2]], u)}}),
        ]:
            self.assert_refused(words, yoke.evolve, WAVE, values, steps=1, **options)


main()
