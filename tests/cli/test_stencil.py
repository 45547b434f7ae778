"""yoke stencil: against SciPy, and its snapshots, pictures and refusals."""

import gzip
import itertools
import os
import signal
import subprocess
import time
import unittest
import zlib

from support import THREE, YOKE, Case, cpu_only, environment, main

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
        lines, expected = [], []
        for number, (mode, rank) in enumerate(itertools.product(modes, (1, 2, 3))):
            dtype = numpy.float32 if number % 2 else numpy.float64
            field = random.random(random.integers(2, 14, rank)).astype(dtype)
            forcing = random.random(field.shape).astype(dtype)
            weights = random.normal(size=2 * random.integers(0, 4, rank) + 1)
            weights *= (random.random(weights.shape) < 0.7) / numpy.abs(weights).sum()
            for name, array in (("u", field), ("f", forcing), ("w", weights)):
                numpy.save(self.folder / f"{name}{number}", array)
            border = f"--boundary {mode}" + (" --cval 2.5" if mode == "constant" else "")
            files = f"u{number}.npy --weights w{number}.npy --forcing f{number}.npy -o out{number}.npy"
            lines.append(f"stencil {files} --steps 3 {border}")

            is_held = ndimage.correlate(numpy.zeros(field.shape), abs(weights), mode="constant", cval=1) > 0
            for _ in range(3):
                stepped = (
                    ndimage.correlate(field, weights, mode=mode.replace("fixed", "wrap"), cval=2.5) + forcing
                )
                field = numpy.where(is_held, field, stepped) if mode == "fixed" else stepped
            expected.append(field)
        self.batch(lines, "--devices", THREE)
        for number, field in enumerate(expected):
            result = numpy.load(self.folder / f"out{number}.npy")
            self.assertEqual(result.dtype, numpy.float32 if number % 2 else numpy.float64)
            numpy.testing.assert_allclose(
                result, field, rtol=0, atol=200 * numpy.finfo(result.dtype).eps, err_msg=lines[number]
            )


class Options(Case):
    def test_weights_in_text_equal_the_preset(self):
        self.write("jacobi.txt", "0 0.25 0\n0.25 0 0.25\n0 0.25 0\n")
        self.write("row.txt", "0.5 0 0.5\n")
        reports = self.batch(
            [
                f"stencil --shape {shape} --init random --steps 9 --fuse 3 --boundary {rule}"
                for shape, table in (("40x40", "jacobi.txt"), ("40", "row.txt"))
                for rule in (f"periodic --weights {table}", "wrap --preset jacobi")
            ]
        )
        found = [(report["checksum"], report["steps_per_pass"]) for report in reports]
        self.assertEqual(found[::2], found[1::2])

    @cpu_only
    def test_weights_over_the_limit_are_refused_unread(self):
        start = "stencil --shape 5 --steps 1 --weights"
        most = 16 << 20
        self.write("most.txt", "1\n#".ljust(most))
        self.run_yoke(start, "most.txt")
        self.write("long.txt", "1\n#".ljust(most + 1))
        self.write("long.gz", gzip.compress(b"1 2 3\n" * (most // 4), 1))
        self.write_npy("long.npy", (most,), [1])
        os.truncate(self.folder / "long.npy", 9 * most)
        self.write("long.npy.gz", gzip.compress((self.folder / "long.npy").read_bytes()[: 2 * most], 1))
        for name in ("long.txt", "long.gz", "long.npy", "long.npy.gz"):
            self.refused(f"{start} {name}", name, "limit of 16")
        for piece in (b"1 2 3\n", b"1 2 3 "):
            command = [YOKE, *start.split(), "-"]
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
            with subprocess.Popen(command, env=environment(), **pipes) as process:
                with self.assertRaises(BrokenPipeError):
                    for _ in range(20):
                        process.stdin.write(piece * (1 << 18))
                self.assertIn(b"limit of 16", process.stderr.read())
                self.assertEqual(process.wait(), 2)

    def test_strict_fails_what_is_not_finite_or_not_converged(self):
        start = "stencil --shape 20x20 --preset heat --strict"
        cases = {
            "--steps 7": ("ok", 7),
            "--steps 900 --tol 1": ("ok", 100),
            "--steps 7 --tol 0 -o kept.npy": ("failed", 7),
            "--steps 500 --coef 0.9": ("failed", 500),
            "--steps 500 --coef 0.9 --tol 0": ("failed", 100),
            "--steps 500 --coef 0.9 --tol 0 --first-step 130": ("failed", 70),
        }
        reports = self.batch([f"{start} {options}" for options in cases], "--keep-going", code=3)
        self.assertEqual([(report["status"], report["steps"]) for report in reports], list(cases.values()))
        self.assertIn("did not converge", reports[2]["error"])
        self.assertIn("not finite after step 200", reports[5]["error"])
        self.assertIn("kept.npy", self.files())
        self.assertFalse(self.report(start, "--steps 7 --tol 0 --devices cpu", code=3)["converged"])

    def test_convergence_is_reported(self):
        start = "stencil --shape 20x20 --preset jacobi --tol 1e-5"
        settled, capped = self.batch([f"{start} --steps 100000 --verify", f"{start} --steps 7"])
        self.assertTrue(settled["converged"] and settled["residual"] <= 1e-5 and settled["steps"] < 100000)
        self.assertEqual((capped["converged"], capped["steps"]), (False, 7))

    @cpu_only
    def test_a_blown_up_run_is_announced_and_never_converges(self):
        command = "stencil --shape 20x20 --preset heat --coef 0.9 --steps 500 --tol 1e30"
        self.assertRegex(self.run_yoke(command).stderr, r"(?s)at most 0\.5.*NaN or infinite")
        report = self.report(command)
        self.assertEqual((report["converged"], report["residual"], report["steps"]), (False, None, 500))
        self.assertIn(
            "at most 1", self.run_yoke("stencil --shape 9x9 --preset upwind --coef 0.6 --steps 1").stderr
        )

    @cpu_only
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
            (f"{start} --preset box --first-step -1", "--first-step takes"),
            (f"{start} --preset box --tol -1", "--tol takes"),
            (f"{start} --preset box --every 5", "--every needs -o"),
            (f"{start} --preset box --every 5 -o /dev/null", "--every needs -o to name a plain file"),
            (f"{start} --preset box -o out.png", "-o takes the name of a .npy or .vti file"),
            (f"{start} --preset box --png -", "--png"),
            (f"{start} --preset box --boundary open", "--boundary: ", "mirror"),
            (f"{start} --preset box --boundary neumann", "reflect"),
            (f"{start} --preset box --boundary Dirichlet", "fixed", "constant"),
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
        rule = NOISE[NOISE.index("--preset") :]
        whole, _, rest = self.batch(
            [
                f"{NOISE} --steps 35 --every 10 --fuse 4 -o one.npy",
                f"{NOISE} --steps 13 --every 10 -o two.npy",
                f"stencil two.000010.npy {rule} --first-step 10 --steps 25 --every 10 -o two.npy",
            ],
            f"--devices {THREE}",
        )
        self.assertEqual((rest["checksum"], rest["first_step"], rest["steps"]), (whole["checksum"], 10, 25))
        one, two = (
            {path.name[3:]: path.read_bytes() for path in self.folder.glob(f"{stem}.*")}
            for stem in ("one", "two")
        )
        self.assertEqual(sorted(one), [".000010.npy", ".000020.npy", ".000030.npy", ".npy"])
        self.assertEqual(two, one)

    @cpu_only
    def test_snapshots_never_replace_an_input(self):
        self.run_yoke("stencil --shape 3x3 --preset box --steps 200 --every 100 -o out.npy")
        (self.folder / "last.npy").symlink_to("out.000200.npy")
        (self.folder / "link.000100.npy").symlink_to("out.npy")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for arguments, phrase in (
            ("out.000200.npy --preset box --steps 200 -o out.npy", "--first-step 200"),
            ("last.npy --preset box --steps 100 -o ./out.npy", "--first-step 200"),
            ("out.000200.npy --preset box --steps 200 --first-step 100 -o out.npy", "--first-step"),
            ("out.npy --weights out.000100.npy --steps 200 -o out.npy", "out.000100.npy, which is an input"),
            ("out.npy --preset box --forcing last.npy --steps 1000000000 -o out.npy", "last.npy, which is"),
            ("out.npy --preset box --steps 200 -o link.npy", "out.npy, which is an input"),
        ):
            self.refused(f"stencil {arguments} --every 100", phrase)
        with open(self.folder / "last.npy") as piped:
            self.refused(
                "stencil - --preset box --steps 200 --every 100 -o out.npy", "--first-step", stdin=piped
            )
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)
        self.run_yoke("stencil out.npy --preset box --forcing last.npy --steps 199 --every 100 -o out.npy")

    @cpu_only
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

    @cpu_only
    def test_lightness_rises_evenly_and_nan_is_red(self):
        self.write_npy("ramp.npy", (1, 18), [*range(17), float("nan")])
        (row,) = self.draw("ramp.npy --steps 0")
        self.assertEqual(row.pop(), (255, 0, 0))
        luminances = [
            sum(k * (c / 255) ** 2.2 for k, c in zip((0.2126, 0.7152, 0.0722), pixel)) for pixel in row
        ]
        rises = [b ** (1 / 3) - a ** (1 / 3) for a, b in zip(luminances, luminances[1:])]
        self.assertTrue(0 < max(rises) < 1.5 * min(rises), rises)

    @cpu_only
    def test_a_picture_replaces_no_array(self):
        self.draw("--shape 3x3 --steps 0 -o a.npy")
        before = (self.folder / "a.npy").read_bytes()
        for arguments in (
            "a.npy --preset box",
            "--shape 3x3 --weights a.npy",
            "--shape 3x3 --preset box -o a.npy",
        ):
            self.refused(f"stencil {arguments} --steps 1 --png a.npy", "--png", "would replace")
        self.refused("stencil --shape 3x3 --weights a.npy --steps 1 -o a.npy", "input of --weights")
        self.assertEqual((self.folder / "a.npy").read_bytes(), before)
        self.assertIn("as PNG", self.run_yoke("stencil a.npy --preset box --steps 1 --png a.jpg").stderr)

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
