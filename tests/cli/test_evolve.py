"""yoke evolve: the examples against NumPy or exact solutions, its files, and its refusals. ctest: cpu=2"""

import re
import shutil
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import THREE, Case, main

try:
    import numpy as np
except ImportError:
    np = None

MODELS = Path(__file__).resolve().parents[2] / "examples" / "models"
PAIR = "start u = random(); start k = 1 + u; u' = u + 0.1*k*laplace(u) + 0.01*v; v' = sin(t + u'[1,0])"


def shifted(u, dy, dx, mode="wrap", **values):
    return np.pad(u, 8, mode, **values)[8 + dy :, 8 + dx :][: u.shape[0], : u.shape[1]]


def laplace(u, mode, weights=(-2, 1)):
    taps = [(d * y, d * x) for d in range(1, len(weights)) for y, x in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    return 2 * weights[0] * u + sum(weights[abs(y + x)] * shifted(u, y, x, mode) for y, x in taps)


@unittest.skipUnless(np, "needs NumPy")
class Models(Case):
    def evolve(self, model, arguments, names, **arrays):
        """Runs an example or a text in f64, and gives the named fields."""
        self.write("m.txt", model if "=" in model else (MODELS / f"{model}.txt").read_text())
        for name, array in arrays.items():
            np.save(self.folder / name, array)
            arguments += f" {name}={name}.npy"
        self.run_yoke(f"evolve m.txt {arguments} --dtype f64 --save {names} -o out.npy")
        return [np.load(self.folder / f"out.{name}.npy") for name in names.split(",")]

    def near(self, got, wanted, tolerance=1e-11):
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)

    def test_spots_and_life(self):
        u, v = np.random.default_rng(1).random((2, 9, 70))
        got = self.evolve("spots", "--steps 9 F=0.03", "u,v", u=u, v=v)
        alive = u < 0.4
        (cells,) = self.evolve("life", "--steps 9", "u", u=alive)
        for _ in range(9):
            r = u * v * v
            u, v = (
                u + 0.16 * laplace(u, "wrap") - r + 0.03 * (1 - u),
                v + 0.08 * laplace(v, "wrap") + r - 0.09 * v,
            )
            block = sum(shifted(alive * 1, y, x) for y in (-1, 0, 1) for x in (-1, 0, 1))
            alive = (block == 3) | alive & (block == 4)
        self.near(got, [u, v])
        self.near(cells, alive * 1.0, 0)

    def test_heat_and_poisson(self):
        # In the steady state, the drop across each face is in proportion to its resistance.
        (u,) = self.evolve("conduction", "--shape 3x8 --steps 9000 --tol 1e-14 --strict", "u")
        resistances = np.array([1, 1, 1, 1, 2.5, 4, 4, 4, 4])
        self.near(u[1], 1 - np.cumsum(resistances)[:-1] / resistances.sum(), 1e-10)
        mode = np.sin(np.pi * np.arange(1, 11) / 21) * np.ones((4, 1))
        (u,) = self.evolve("hot_wall", "--steps 30", "u", u=100 + mode)
        self.near(u, 100 + mode * (1 - 0.5 * np.sin(np.pi / 42) ** 2) ** 30)
        u, mask = self.evolve("poisson", "--shape 11x11 --steps 2000 --tol 1e-15 f=1", "u,mask")
        self.assertEqual(mask.sum(), 69)  # the lattice points within 4.5 of the centre
        self.near(np.where(mask, -laplace(u, "constant"), u), mask)

    def test_wave_and_maxwell(self):
        mode = np.outer(np.sin(np.pi * np.arange(1, 10) / 10), np.sin(np.pi * np.arange(1, 20) / 20))
        turn = 2 * np.arcsin(0.5 * np.hypot(np.sin(np.pi / 20), np.sin(np.pi / 40)))
        self.near(self.evolve("wave", "--steps 40", "u", u=mode)[0], mode * np.cos(40 * turn))
        mode = np.pad(mode, ((1, 0), (1, 0)))
        (ez,) = self.evolve("maxwell", "--steps 40", "ez", ez=mode)
        self.near(ez, mode * np.cos(40.5 * turn) / np.cos(turn / 2))

    def test_burgers_and_boltzmann(self):
        u = np.sin(2 * np.pi * np.arange(50) / 50)
        for _ in range(30):
            left, right = np.roll(u, 1), np.roll(u, -1)
            u = u - 0.025 * (right**2 - left**2) + 0.1 * (left + right - 2 * u)
        self.near(self.evolve("burgers", "--shape 50 --steps 30", "u")[0], u)
        e, ne, se, w, nw, sw = self.evolve("boltzmann", "--shape 48x2 --steps 200", "e,ne,se,w,nw,sw")
        self.near((e + ne + se - w - nw - sw)[12], 0.01 * np.exp(-0.1 * (2 * np.pi / 48) ** 2 * 200), 2e-5)

    def test_a_shot_with_sources_and_receivers(self):
        self.write("cells.txt", "3 7\n20 30\n3 7\n")
        series = np.random.default_rng(2).random((50, 3))
        np.save(self.folder / "series", series)
        points = "--inject u=cells.txt,series.npy --record u=cells.txt"
        got, c, damping = self.evolve("shot", f"--shape 24x40 width=6 --steps 50 {points}", "u,c,damping")
        u, old, records = np.zeros(c.shape), 0, []
        for t in range(50):
            a = (np.pi * (0.025 * t - 1.5)) ** 2
            force = c * laplace(u, "constant", (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560))
            force[10, 20] += (1 - 2 * a) * np.exp(-a)
            u, old = (2 * u - (1 - damping) * old + force) / (1 + damping), u
            np.add.at(u, ([3, 20, 3], [7, 30, 7]), series[t])
            records.append(u[[3, 20, 3], [7, 30, 7]])
        self.near(got, u)
        self.near(np.load(self.folder / "out.u.record.npy"), records)

    def test_functions_precedence_and_corners(self):
        u = np.concatenate(
            [np.random.default_rng(3).normal(0, 30, 499), [0, 1, -1, 1e-310, 800, np.inf, np.nan]]
        )
        texts = [
            "exp(u)",
            "log(u)",
            "sin(u)",
            "cos(u)",
            "tanh(u/9)",
            "abs(u)**1.7",
            "-u**2 + 2**-1*u",
            "2**u",
        ]
        model = (
            "; ".join(f"f{i}' = {text}" for i, text in enumerate(texts)) + "; g' = not 0 < u <= 9 or u > 8"
        )
        got = self.evolve(model, "--steps 1", "g," + ",".join(f"f{i}" for i in range(len(texts))), u=u)
        with np.errstate(all="ignore"):
            self.near(got[0], 1.0 * (~((u > 0) & (u <= 9)) | (u > 8)), 0)
            for text, values in zip(texts, got[1:]):
                np.testing.assert_allclose(
                    values, eval(text, {**vars(np), "u": u}), 2e-15, 1e-320, err_msg=text
                )
        u = u[:12].reshape(3, 4)
        rules = "boundary: y-=constant:5, y+=mirror, x-=reflect, x+=constant:7"
        a, b = self.evolve(f"a' = u[-1,1]; b' = u[2,-2]; {rules}", "--steps 1", "a,b", u=u)
        self.near(
            a, shifted(shifted(u, -1, 0, "constant", constant_values=5), 0, 1, "constant", constant_values=7)
        )
        self.near(b, shifted(shifted(u, 2, 0, "reflect"), 0, -2, "symmetric"))


class Command(Case):
    def setUp(self):
        super().setUp()
        self.write("pair.txt", PAIR)

    def test_devices_restarts_and_the_stencil_give_the_same_bits(self):
        whole = self.report("evolve pair.txt --shape 20x33 --steps 10 --every 4 -o out.npy --verify")
        self.assertEqual(whole["fields"], ["u", "v"])
        self.run_yoke("evolve pair.txt --shape 20x33 --steps 0 --save k -o first.npy")
        given = "u=out.u.000004.npy v=out.v.000004.npy k=first.k.npy"
        later = self.report(f"evolve pair.txt {given} --first-step 4 --steps 6 --fuse 3 --devices {THREE}")
        self.assertEqual(later["checksum"], whole["checksum"])
        self.refused(f"evolve pair.txt {given} --steps 6 --every 2 -o out.npy", "--first-step 4")
        rules = "reflect,x-=constant:9"
        self.write("heat.txt", f"start u = random(); u' = u + laplace(u)/8; boundary: {rules}")
        heat = self.report(f"stencil --shape 20x33 --init random --preset heat --steps 5 --boundary {rules}")
        self.assertEqual(
            self.report("evolve heat.txt --shape 20x33 --steps 5 --verify")["checksum"], heat["checksum"]
        )

    def test_a_device_holds_two_copies_of_an_updated_field_and_one_of_any_other(self):
        line = "evolve pair.txt --shape 2048x256 --steps 4"
        field = 2048 * 256 * 4
        self.run_yoke(line, env={"YOKE_CHECK": f"memory={field * 51 // 10}"})
        self.refused(line, "does not fit", code=1, env={"YOKE_CHECK": f"memory={field * 49 // 10}"})

    def test_a_job_goes_on_from_its_snapshots(self):
        line = "evolve pair.txt --shape 20x33 --steps 9"
        self.write("jobs", f"{line} --every 3 -o out.npy\n")
        (self.folder / "out.v.000009.npy").mkdir()
        self.run_yoke("run jobs --results done.jsonl", code=1)
        shutil.rmtree(self.folder / "out.v.000009.npy")
        done = self.run_yoke("run jobs --results done.jsonl --resume --json")
        self.assertIn("after step 6", done.stderr)
        self.assertIn(self.report(line)["checksum"], done.stdout)

    def test_images_and_their_series(self):
        for first in (0, 4):
            self.run_yoke(f"evolve pair.txt --shape 3x5 --steps 4 --first-step {first} --every 2 -o a&b.vti")
        listed = [x.attrib for x in ElementTree.parse(self.folder / "a&b.pvd").iter("DataSet")]
        self.assertEqual(listed, [{"timestep": str(n), "file": f"a&b.{n:06}.vti"} for n in (2, 4, 6, 8)])
        self.assertEqual(
            re.findall(rb'Name="(\w)"', (self.folder / "a&b.vti").read_bytes()), [b"u", b"v", b"k"]
        )
        self.run_yoke(f"fill --shape 4x3x2 --iota --devices {THREE} -o count.vti")
        try:
            from vtkmodules.vtkIOXML import vtkXMLImageDataReader
        except ImportError:
            return
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(self.folder / "count.vti"))
        reader.Update()
        self.assertEqual(reader.GetOutput().GetDimensions(), (2, 3, 4))
        self.assertEqual(reader.GetOutput().GetScalarComponentAsDouble(1, 2, 3, 0), 23)

    def test_a_slice_in_a_fixed_range_is_the_picture_of_that_plane(self):
        if "without libpng" in self.run_yoke("evolve pair.txt --steps 0 --png x.png", code=2).stderr:
            self.skipTest("needs libpng")
        self.write("cube.txt", "u' = x + 10*y + 3*z")
        self.run_yoke(
            f"evolve cube.txt --shape 5x6x7 --steps 1 --png a.png --slice y=2 --range 22,30 --devices {THREE}"
        )
        self.write("plane.txt", "u' = max(min(x + 20 + 3*y, 30), 22)")
        self.run_yoke("evolve plane.txt --shape 5x7 --steps 1 --png b.png")
        self.assertEqual((self.folder / "a.u.png").read_bytes(), (self.folder / "b.u.png").read_bytes())

    def test_mistakes_have_their_place_and_advice(self):
        for text, *phrases in [
            ("rate = 1\nu' = u + rtae", "line 2, column 10", "did you mean `rate`"),
            ("u' = lapalce(u)", "column 6", "did you mean `laplace`"),
            ("# nothing", "line 1"),
            ("u' = u^2", "column 7", "**"),
            ("u' = (u + 1\nv' = u", "line 1, column 6", "not closed"),
            ("u' = u[1]", "takes 2 offsets"),
            ("u' = u[0,9]", "at most 8"),
            ("a = u; u' = a[0,1]", "cannot be read at an offset"),
            ("u' = v'; v' = u", "earlier line"),
            ("a = b; b = a; u' = a", "through itself"),
            ("u' = random()", "only for `start`"),
            ("u' = z", "no axis z"),
            ("u' = u; boundary: wrap, x-=mirror", "both sides of x"),
            ("u' = u; boundary: mirorr", "did you mean `mirror`"),
            ("u' = " + "(" * 300 + "u" + ")" * 300, "nested at most"),
            ("".join(f"f{i}' = 1;" for i in range(65)), "at most 64 fields"),
        ]:
            self.write("bad.txt", text)
            self.refused("evolve bad.txt --shape 4x4 --steps 1 -o out.npy", "bad.txt, line", *phrases)
        self.write("bad.txt", "u' = u + rtae")
        self.refused("evolve bad.txt --shape 4 --steps 1", "\n    u' = u + rtae\n             ^\n")
        self.refused("evolve pair.txt --shape 4x4 --steps 1 K=2", "did you mean `k`")
        self.assertEqual(self.files(), ["bad.txt", "pair.txt"])


main()
