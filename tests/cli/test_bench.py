"""yoke bench, but for graph500's figures, which test_bfs.py has. Nothing here depends on speed."""

# ctest: cpu=2 gpu=2

import shutil
import socket
import statistics
import subprocess
import unittest
from pathlib import Path

from support import DEVICE, ON_GPU, THREE, Case, cpu_only, main

SOURCE = Path(__file__).resolve().parents[2]
SHARING = "partitions share " + ("one GPU" if ON_GPU else "the CPU")


def named(report, name, scaling=None):
    return [x for x in report["results"] if (x["name"], x["scaling"]) == (name, scaling)]


class Results(Case):
    def test_the_usual_suite(self):
        report = self.report("bench --quick --repeats 4")
        self.expect_samples_their_summary_and_a_check(report)
        self.expect_to_say_where_it_came_from(report, "--quick --repeats 4")

    def expect_samples_their_summary_and_a_check(self, report):
        self.assertEqual((report["schema"], report["task"], report["verified"]), (1, "bench", True))
        kinds = dict.fromkeys(x["benchmark"] for x in report["results"])
        self.assertEqual(
            list(kinds), ["limit", "fill", "stencil", "evolve", "bfs", "closeness", "components", "copy"]
        )
        for result in report["results"]:
            self.assertEqual(len(result["samples"]), 4)
            low, median, high = statistics.quantiles(result["samples"], n=4, method="inclusive")
            self.assertAlmostEqual(result["median"] / median, 1, places=4)
            self.assertAlmostEqual(result["spread"], (high - low) / median, delta=1e-4 * high / median)
            self.assertEqual((result["verified"], result["sharing"], result["scaling"]), (True, None, None))
            self.assertTrue(result["checked"])
        timed = sum(x["amount"] / rate / 1e9 for x in report["results"] for rate in x["samples"])
        self.assertAlmostEqual(timed / report["seconds"]["compute"], 1, places=4)

    @cpu_only
    def test_limits_follow_from_the_primitives_of_the_same_run(self):
        report = self.report("bench --quick --only fill,2d-5pt-f32,3d-unfused-f64,kron,download,gather")
        found = {x["name"]: x for x in report["results"]}
        rates = {name: x["median"] for name, x in found.items()}
        passes = found["2d-5pt-f32"]["steps_per_pass"]
        self.assertGreater(passes, 1)
        for name, bounds in {
            "fill": {"memset": rates["memset"]},
            "gather": {"download": rates["download"]},
            "2d-5pt-f32": {
                "copy": rates["copy"] / 8 * passes,
                "multiply-add-f32": rates["multiply-add-f32"] / 5,
            },
            "3d-unfused-f64": {"copy": rates["copy"] / 16, "multiply-add-f64": rates["multiply-add-f64"] / 7},
            "kron": {"memset": rates["memset"] * found["kron"]["amount"] / (8 * 2**14 * 8)},
        }.items():
            limit = found[name]["limit"]
            self.assertAlmostEqual(limit["rate"] / min(bounds.values()), 1, places=4, msg=name)
            self.assertAlmostEqual(limit["rate"] / bounds[limit["name"]], 1, places=4, msg=name)

    @cpu_only
    def test_the_work_is_that_of_the_tasks(self):
        report = self.report("bench --quick --seed 5 --only fill,3d-wrap,lattice")
        fill, wrap, lattice = report["results"][-3:]
        rule = "--init random --seed 5 --preset heat --coef 0.11,0.13,0.17 --boundary wrap"
        lines = [
            f"fill --shape {fill['amount'] // 4} --value 1.7",
            f"stencil --shape 48x96x96 --steps 4 {rule}",
        ]
        lines += [f"bfs --generate grid:64x64 --source {x}" for x in lattice["sources"]]
        filled, stepped, *searches = self.batch(lines)
        self.assertEqual((fill["checksum"], wrap["checksum"]), (filled["checksum"], stepped["checksum"]))
        self.assertEqual(wrap["amount"], 48 * 96 * 96 * 4)
        self.assertEqual(lattice["amount"], sum(x["edges"] for x in searches))
        self.assertEqual(lattice["levels"], sum(x["max_depth"] + 1 for x in searches))

    @cpu_only
    def test_a_name_chooses_its_benchmark(self):
        for name in ("fill", "copy"):
            kinds = {x["benchmark"] for x in self.report("bench --quick", name)["results"]}
            self.assertEqual(kinds, {"limit", name})

    @unittest.skipIf(ON_GPU, "compiles some fifty kernels")
    def test_all_adds_cases_that_differ_from_each_other(self):
        cases = [x for x in self.report("bench --quick --all")["results"] if "checksum" in x]
        self.assertLessEqual({"2d-forcing", "3d-27pt-f64", "kron-directed"}, {x["name"] for x in cases})
        self.assertEqual(len({x["checksum"] for x in cases}), len({x["work"] for x in cases}))

    def test_sizes_follow_the_free_memory(self):
        for mebibytes, expected in [(70, 16)] if ON_GPU else [(20, 4), (70, 16)]:
            report = self.report("bench fill", env={"YOKE_CHECK": f"memory={mebibytes << 20}"})
            self.assertEqual(named(report, "fill")[0]["amount"], expected << 20)

    @cpu_only
    def test_what_is_shrunk_or_left_out_is_said_to_be(self):
        short = {"YOKE_CHECK": f"memory={20 << 20}"}
        self.assertIn("1/64 of their usual size", self.run_yoke("bench fill", env=short).stderr)
        self.assertEqual(self.run_yoke("bench fill --quiet", env=short).stderr, "")
        messages = self.run_yoke("bench --quick --only peer").stderr
        self.assertIn("peer is left out", messages)
        self.assertNotIn("usual size", messages)

    @unittest.skipIf(ON_GPU, "the sizes are chosen alike for every device")
    def test_the_largest_graph_fits_wherever_the_other_cases_do(self):
        for mebibytes, graphs in ((17, ["kron:14", "kron:15"]), (64, ["kron:14", "kron:16"])):
            env = {"YOKE_CHECK": f"memory={mebibytes << 20}"}
            report = self.report("bench --quick --only kron,kron-large", env=env)
            self.assertEqual([x["graph"] for x in report["results"][-2:]], graphs)

    def expect_to_say_where_it_came_from(self, report, arguments):
        self.assertEqual(report["command"], ["yoke", "bench", *arguments.split(), "--json"])
        self.assertRegex(report["commit"] or "0" * 40, r"^[0-9a-f]{40,}(-dirty)?$")
        self.assertRegex(report["date"], r"^20\d\d-\d\d-\d\dT[\d:]{8}Z$")
        self.assertEqual(f"yoke {report['versions']['yoke']}\n", self.run_yoke("--version").stdout)
        self.assertEqual(report["versions"]["cuda_runtime"] is not None, ON_GPU)
        (device,) = report["hardware"]
        self.assertEqual((device["device"], device["uuid"] is not None), (DEVICE, ON_GPU))
        self.assertTrue(device["name"] and device["memory"] > 0 and report["host"]["cores"] > 0)
        self.assertEqual(report["host"]["name"], socket.gethostname())

    @cpu_only
    def test_graph500_says_where_it_came_from(self):
        arguments = f"graph500 --scale 8 --devices {THREE}"
        self.expect_to_say_where_it_came_from(self.report("bench", arguments), arguments)


class Scaling(Case):
    def test_strong_keeps_the_answer_and_weak_grows_the_work(self):
        cases = "bench --quick --only fill,2d-5pt-f32,kron"
        report = self.report(cases, "--devices", THREE)
        self.assertEqual(report["checksum"], self.report(cases, "--devices cpu")["checksum"])
        for name in ("fill", "2d-5pt-f32", "kron"):
            strong = named(report, name, "strong")
            self.assertEqual([x["sharing"] for x in strong], [None, f"2 {SHARING}", f"3 {SHARING}"])
            self.assertEqual(len({(x["checksum"], x["amount"]) for x in strong}), 1)
            for count, result in enumerate(strong, 1):
                self.assertAlmostEqual(
                    result["speedup"] * strong[0]["median"] / result["median"], 1, places=5
                )
                self.assertAlmostEqual(result["efficiency"] * count / result["speedup"], 1, places=5)
        self.assertEqual(len({x["limit"]["rate"] for x in named(report, "fill", "strong")}), 1)
        self.assertEqual([x["shape"][0] for x in named(report, "2d-5pt-f32", "weak")], [128, 256, 384])
        self.assertEqual([x["graph"] for x in named(report, "kron", "weak")], ["kron:12", "kron:13"])
        traffic = [x["bytes_exchanged"] > 0 and x["meetings"] > 0 for x in named(report, "kron", "strong")]
        self.assertEqual(traffic, [False, True, True])

    @cpu_only
    def test_a_long_list_skips_counts_unless_all_are_asked_for(self):
        for extra, counts in (("", [1, 2, 3, 4, 8, 9]), ("--all", list(range(1, 7)))):
            report = self.report("bench fill --quick --devices", ",".join([DEVICE] * counts[-1]), extra)
            self.assertEqual([len(x["devices"]) for x in named(report, "fill", "weak")], counts)

    def test_the_matrix_has_each_pair_of_devices_once(self):
        for staging in [""] if ON_GPU else ["", "--force-staging"]:
            report = self.report("bench copy --quick --devices", f"{THREE},cpu", staging)
            pairs = named(report, "peer")
            mixed = [["0", "cpu"], ["cpu", "0"]] * ON_GPU
            self.assertEqual([x["devices"] for x in pairs], [[DEVICE, DEVICE], *mixed])
            self.assertEqual((pairs[0]["sharing"], pairs[0]["staged"]), (f"2 {SHARING}", bool(staging)))
            self.assertEqual(len(named(report, "upload")), 1 + ON_GPU)

    @cpu_only
    def test_the_summary_labels_sharing_and_explains_the_checks(self):
        text = self.run_yoke("bench --quick --only fill,upload,download,peer --devices", THREE).stdout
        self.assertRegex(text, rf"strong scaling: .* efficient; 3 {SHARING}")
        self.assertRegex(text, r"GB/s +[\d.]+% \[b\] +\d+% of [\d.]+ \(memset\)")
        self.assertRegex(text, rf"\n  host +- +[\d.]+ +[\d.]+% \n  {DEVICE}( +[\d.]+ +[\d.]+% ){{2}}\n")
        self.assertIn("[b] every element of the warm-up on the host", text)
        self.assertIn("All results are verified", text)


class Faults(Case):
    def test_a_flipped_bit_fails_every_task_at_every_size(self):
        cases = "bench --quick --only fill,2d-5pt-f32,2d-unfused-f32,kron,gather --devices"
        report = self.report(cases, THREE, code=3, env={"YOKE_CHECK": "flip-bit"})
        self.assertIs(report["verified"], False)
        self.assertEqual({x["verified"] for x in report["results"] if x["benchmark"] != "limit"}, {False})

    @cpu_only
    def test_a_wrong_result_is_named_and_gets_no_rate(self):
        done = self.run_yoke("bench fill --quick", code=3, env={"YOKE_CHECK": "flip-bit"})
        self.assertIn(f"the check failed: fill on {DEVICE} (4 MiB): ", done.stderr)
        self.assertRegex(done.stdout, r"fill .* 4 MiB +WRONG\n")
        self.assertNotIn("All results are verified", done.stdout)

    @cpu_only
    def test_a_fault_in_exchanges_alone_shows_in_the_checksums(self):
        cases = f"bench --quick --only 2d-small --devices {THREE}"
        dropped = {"YOKE_CHECK": "drop-copy=2:1:3"}
        strong = named(self.report(cases, code=3, env=dropped), "2d-small", "strong")
        self.assertEqual([x["verified"] for x in strong], [True, True, False])
        self.assertIn("has the checksum", self.run_yoke(cases, code=3, env=dropped).stderr)

    @cpu_only
    def test_a_device_failure_exits_1_with_no_report(self):
        self.refused("bench --quick --json", "injected", code=1, env={"YOKE_CHECK": "fail=0:400"})

    @cpu_only
    def test_bad_arguments(self):
        for arguments, *phrases in [
            ("limit", "fill, stencil, evolve, bfs, closeness, components, copy or graph500", "'limit'"),
            ("--only kron,", "no case ''"),
            ("fill --only kron", "no case 'kron'", ": fill"),
            ("--only 2d", "no case '2d'", "2d-5pt-f32"),
            ("--repeats 2", "--repeats takes"),
            ("--repeats 101", "--repeats takes"),
            ("bfs --scale 10", "--scale goes with graph500"),
            ("graph500 --all", "graph500 takes no --all"),
            ("graph500 --scale 10 --quick", "exclude"),
            ("-o out.json", "no option -o"),
        ]:
            self.refused(f"bench {arguments}", *phrases)


@unittest.skipUnless(shutil.which("git") and shutil.which("cmake") and not ON_GPU, "needs git and CMake")
class Commit(Case):
    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.folder, text=True).strip()

    def commit_of(self, source):
        settings = ["-DGIT=git", f"-DSOURCE={source}", f"-DHEADER={self.folder / 'commit.h'}"]
        subprocess.run(["cmake", *settings, "-P", str(SOURCE / "cmake" / "Commit.cmake")], check=True)
        return (self.folder / "commit.h").read_text().split('"')[1]

    def test_the_header_follows_the_repository_and_is_not_rewritten_in_vain(self):
        self.assertEqual(self.commit_of(self.folder), "")
        self.git("init", "-q")
        self.assertEqual(self.commit_of(self.folder), "")
        self.write("file", "one")
        self.git("add", "file")
        self.git("commit", "-qm", "One")
        head = self.git("rev-parse", "HEAD")
        self.assertEqual(self.commit_of(self.folder), head)
        written = (self.folder / "commit.h").stat().st_mtime_ns
        self.commit_of(self.folder)
        self.assertEqual((self.folder / "commit.h").stat().st_mtime_ns, written)
        self.write("file", "changed")
        self.assertEqual(self.commit_of(self.folder), f"{head}-dirty")
        (self.folder / "vendored").mkdir()
        self.assertEqual(self.commit_of(self.folder / "vendored"), "")


main()
