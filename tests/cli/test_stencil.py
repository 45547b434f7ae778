"""yoke stencil: against SciPy, and its snapshots, pictures and refusals."""

import itertools
import signal
import subprocess
import time
import unittest
import zlib

from support import THREE, YOKE, Case, environment, main

try:
    import numpy
    from scipy import ndimage
except ImportError:
    numpy = None

NOISE = "stencil --shape 21x34 --init random --preset upwind --coef 0.3,-0.2 --boundary reflect"


@unittest.skipUnless(numpy, "needs SciPy")
class AgainstScipy(Case):
    def test_any_weights_border_and_rank(self):
        random = numpy.random.default_rng(1)
        modes = ["fixed", "wrap", "nearest", "reflect", "mirror", "constant"]
        for number, (mode, rank) in enumerate(itertools.product(modes, (1, 2, 3))):
            dtype = numpy.float32 if number % 2 else numpy.float64
            field = random.random(random.integers(2, 14, rank)).astype(dtype)
            forcing = random.random(field.shape).astype(dtype)
            weights = random.normal(size=2 * random.integers(0, 4, rank) + 1)
            weights *= (random.random(weights.shape) < 0.7) / numpy.abs(weights).sum()
            for name, array in (("u", field), ("f", forcing), ("w", weights)):
                numpy.save(self.folder / name, array)
            border = f"--boundary {mode}" + (" --cval 2.5" if mode == "constant" else "")
            self.run_yoke(
                "stencil u.npy --weights w.npy --forcing f.npy --steps 3 -o out.npy --devices", THREE, border
            )

            is_held = ndimage.correlate(numpy.zeros(field.shape), abs(weights), mode="constant", cval=1) > 0
            for _ in range(3):
                stepped = (
                    ndimage.correlate(field, weights, mode=mode.replace("fixed", "wrap"), cval=2.5) + forcing
                )
                field = numpy.where(is_held, field, stepped) if mode == "fixed" else stepped
            result = numpy.load(self.folder / "out.npy")
            self.assertEqual(result.dtype, dtype)
            numpy.testing.assert_allclose(
                result, field, rtol=0, atol=200 * numpy.finfo(dtype).eps, err_msg=mode
            )


class Options(Case):
    def test_weights_in_text_equal_the_preset(self):
        self.write("jacobi.txt", "0 0.25 0\n0.25 0 0.25\n0 0.25 0\n")
        self.write("row.txt", "0.5 0 0.5\n")
        for shape, table in (("40x40", "jacobi.txt"), ("40", "row.txt")):
            start = f"stencil --shape {shape} --init random --steps 9 --fuse 3"
            own = self.report(start, "--boundary periodic --weights", table)
            preset = self.report(start, "--boundary wrap --preset jacobi")
            self.assertEqual(
                (own["checksum"], own["steps_per_pass"]), (preset["checksum"], preset["steps_per_pass"])
            )

    def test_convergence_is_reported(self):
        settled = self.report("stencil --shape 20x20 --preset jacobi --steps 100000 --tol 1e-5 --verify")
        self.assertTrue(settled["converged"] and settled["residual"] <= 1e-5 and settled["steps"] < 100000)
        capped = self.report("stencil --shape 20x20 --preset jacobi --steps 7 --tol 1e-5")
        self.assertEqual((capped["converged"], capped["steps"]), (False, 7))

    def test_a_blown_up_run_is_announced_and_never_converges(self):
        command = "stencil --shape 20x20 --preset heat --coef 0.9 --steps 500 --tol 1e30"
        self.assertRegex(self.run_yoke(command).stderr, r"(?s)at most 0\.5.*NaN or infinite")
        report = self.report(command)
        self.assertEqual((report["converged"], report["residual"], report["steps"]), (False, None, 500))
        self.assertIn(
            "at most 1", self.run_yoke("stencil --shape 9x9 --preset upwind --coef 0.6 --steps 1").stderr
        )

    def test_bad_arguments_name_the_option(self):
        self.write_npy("even.npy", (2, 3), [1] * 6)
        self.write_npy("wide.npy", (1, 11), [1] * 11)
        self.write_npy("line.npy", (3,), [1] * 3)
        self.write_npy("nan.npy", (1, 1), [float("nan")])
        self.write_npy("deep.npy", (1, 1, 1, 1), [1])
        start = "stencil --shape 5x5 --steps 1"
        for arguments, *phrases in [
            ("stencil --preset heat --steps 1", "--shape"),
            ("stencil --shape 5x5 --preset heat", "--steps"),
            ("stencil --shape 2x2x2x2 --preset heat --steps 1", "--shape takes 1 to 3"),
            ("stencil deep.npy --preset heat --steps 1", "deep.npy", "1 to 3 axes"),
            ("stencil absent.npy --preset heat --steps 1", "absent.npy"),
            (start, "--preset", "--weights"),
            (f"{start} --preset wave", "--preset takes upwind, heat, jacobi or box"),
            (f"{start} --preset heat --dtype i32", "--dtype takes f32 or f64"),
            (f"{start} --preset heat --coef 1,2,3", "--coef", "one per axis"),
            (f"{start} --preset heat --coef nan", "--coef takes"),
            (f"{start} --preset box --coef 1", "--coef", "only upwind and heat"),
            (f"{start} --preset box --fuse 0", "--fuse takes"),
            (f"{start} --preset box --tol -1", "--tol takes"),
            (f"{start} --preset box --every 5", "--every needs -o"),
            (f"{start} --preset box --every 5 -o /dev/null", "--every needs -o to name a plain file"),
            (f"{start} --preset box -o out.png", "-o takes the name of a .npy file"),
            (f"{start} --preset box --png -", "--png"),
            (f"{start} --preset box --boundary open", "--boundary takes", "mirror"),
            (f"{start} --preset box --cval 1", "--boundary constant"),
            (f"{start} --preset box --boundary constant --cval 1e39", "--cval takes"),
            (f"{start} --preset box --forcing even.npy", "--forcing takes", "shape"),
            (f"{start} --preset box --weights even.npy", "--preset and --weights"),
            (f"{start} --weights even.npy", "--weights takes odd sides"),
            (f"{start} --weights wide.npy", "a radius of 4"),
            (f"{start} --weights line.npy", "--weights", "the field has 2"),
            (f"{start} --weights nan.npy", "--weights", "not finite"),
        ]:
            self.refused(arguments, *phrases)


class Snapshots(Case):
    def test_going_on_from_a_snapshot_gives_the_same_bits(self):
        whole = self.report(NOISE, f"--steps 25 --every 10 --fuse 4 -o out.npy --devices {THREE}")
        self.assertEqual(self.files(), ["out.000010.npy", "out.000020.npy", "out.npy"])
        rest = self.report("stencil out.000010.npy --steps 15", NOISE[NOISE.index("--preset") :])
        self.assertEqual(rest["checksum"], whole["checksum"])

    def test_a_snapshot_that_cannot_be_written_fails_the_run(self):
        (self.folder / "out.000002.npy").mkdir()
        self.refused(f"{NOISE} --steps 2 --every 1 -o out.npy", "out.000002.npy: cannot be written", code=1)

    def test_an_interrupt_ends_the_run_and_leaves_whole_snapshots(self):
        command = [YOKE, *f"{NOISE} --steps 1000000000000 --every 50 -o out.npy".split()]

        def restore_interrupt():
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        with subprocess.Popen(
            command, cwd=self.folder, env=environment(), preexec_fn=restore_interrupt
        ) as process:
            while len(self.files()) < 4 and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), -signal.SIGINT)
        snapshots = [name for name in self.files() if name.startswith("out.")]
        self.assertGreaterEqual(len(snapshots), 3)
        self.assertEqual({len(self.read_npy(name)[1]) for name in snapshots}, {21 * 34})


class Pictures(Case):
    def draw(self, arguments):
        done = subprocess.run(
            [YOKE, *f"{NOISE} --png .".split(), "--steps=0"], capture_output=True, text=True, check=False
        )
        if "without libpng" in done.stderr:
            self.skipTest("needs libpng")
        self.run_yoke("stencil --preset box --png out.png", arguments)
        return self.read_png("out.png")

    def read_png(self, name):
        """Rows of (red, green, blue). Palette images are written unfiltered."""
        content = (self.folder / name).read_bytes()
        chunks, at = {}, 8
        while at < len(content):
            length, kind = int.from_bytes(content[at : at + 4], "big"), content[at + 4 : at + 8]
            chunks[kind] = chunks.get(kind, b"") + content[at + 8 : at + 8 + length]
            at += length + 12
        pitch = int.from_bytes(chunks[b"IHDR"][:4], "big") + 1
        data, palette = zlib.decompress(chunks[b"IDAT"]), chunks[b"PLTE"]
        self.assertEqual(set(data[::pitch]), {0})
        return [
            [tuple(palette[3 * i : 3 * i + 3]) for i in data[y + 1 : y + pitch]]
            for y in range(0, len(data), pitch)
        ]

    def test_lightness_rises_evenly_and_nan_is_red(self):
        self.write_npy("ramp.npy", (1, 18), [*range(17), float("nan")])
        (row,) = self.draw("ramp.npy --steps 0")
        self.assertEqual(row.pop(), (255, 0, 0))
        luminances = [
            sum(k * (c / 255) ** 2.2 for k, c in zip((0.2126, 0.7152, 0.0722), pixel)) for pixel in row
        ]
        rises = [b ** (1 / 3) - a ** (1 / 3) for a, b in zip(luminances, luminances[1:])]
        self.assertTrue(0 < max(rises) < 1.5 * min(rises), rises)

    def test_3d_shows_the_middle_slice(self):
        self.write_npy("cube.npy", (3, 2, 2), [9, 0, 0, 0] + [0, 0, 5, 0] + [0, 9, 0, 0])
        (a, b), (c, d) = self.draw(f"cube.npy --steps 0 --devices {THREE}")
        self.assertTrue(a == b == d != c)

    def test_a_huge_field_is_scaled_down_alike_on_any_devices_and_in_snapshots(self):
        rows = self.draw(f"--shape 50x5000 --init random --steps 1 --every 1 --devices {THREE}")
        self.assertEqual((len(rows), len(rows[0])), (17, 1667))
        self.assertEqual(self.read_png("out.000001.png"), rows)
        self.assertEqual(self.draw("--shape 50x5000 --init random --steps 1"), rows)


main()
