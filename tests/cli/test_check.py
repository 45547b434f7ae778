"""yoke check: sound devices pass, and each fault is put down to the device or pair that has it."""

# ctest: cpu=3 gpu=4

import json
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import DEVICE, ON_GPU, THREE, YOKE, Case, cpu_only, environment, main

MOCK = Path(YOKE).parent / "tests/probe/mock"
TWO = f"{DEVICE},{DEVICE}"
CHECK = "check --memory 1" if ON_GPU else "check --memory 0.01"
ALONE = ["open", "memory", "upload", "download", "copy", "multiply-add", "fill", "stencil", "bfs"]


def label(position):
    return f"device {DEVICE} (partition {position})"


def verdicts(subject):
    return {test["test"]: test["verdict"] for test in subject["tests"]}


def findings(report, kind="failures"):
    return {(found["subject"], found["test"]): found["message"] for found in report[kind]}


class Check(Case):
    def check(self, fault, *arguments, code=3, devices=THREE):
        report = self.report(CHECK, "--devices", devices, *arguments, code=code, env={"YOKE_CHECK": fault})
        self.assertIs(report["passed"], code == 0)
        return report

    def expect_sound(self, report, positions):
        for position in positions:
            found = verdicts(report["partitions"][position])
            self.assertEqual([found[test] for test in ALONE], ["passed"] * len(ALONE))


class Sound(Check):
    @cpu_only
    def test_the_report_for_people(self):
        text = self.run_yoke(CHECK, "--devices", TWO, env={"YOKE_CHECK": "no-peers"}).stdout
        self.assertIn(f"{label(1)}: passed", text)
        self.assertIn(f"{label(1)} to {label(0)}: passed (through the host", text)
        self.assertRegex(text, r"memory [\d.e-]+ of [\d.]+ GiB, upload")
        self.assertRegex(text, r"all together: passed.*\ncheck: passed, in")

    def test_partitions_of_one_device_share_the_memory_asked_for(self):
        env = {"YOKE_CHECK": f"memory={2**32 if ON_GPU else 2**25}"}
        for one in self.report("check --memory 30% --devices", TWO, env=env)["partitions"]:
            self.assertAlmostEqual(one["memory_tested"] / one["free_memory"], 0.15, places=4)

    @cpu_only
    def test_the_host_is_spared_by_default(self):
        (cpu,) = self.report("check --devices cpu")["partitions"]
        self.assertLessEqual(cpu["memory_tested"], 2**27)

    @cpu_only
    def test_all_of_the_memory_still_leaves_room(self):
        (cpu,) = self.report("check --devices cpu --memory 100", env={"YOKE_CHECK": f"memory={2**25}"})[
            "partitions"
        ]
        self.assertAlmostEqual(cpu["memory_tested"] / cpu["free_memory"], 0.5, places=4)

    @cpu_only
    def test_a_fallback_to_the_cpu_does_not_pass(self):
        report = self.report("check", code=3, env={"CUDA_VISIBLE_DEVICES": "", "YOKE_DEVICES": None})
        self.assertEqual((report["passed"], report["devices"]), (False, ["cpu"]))
        self.assertIn(report["why_no_gpu"], findings(report)["the server", "gpus"])


class Blame(Check):
    def test_a_flipped_bit(self):
        report = self.check("flip-bit=1:4000")
        found = findings(report)
        self.assertEqual({subject for subject, _ in found}, {label(1)})
        self.assertRegex(found[label(1), "memory"], r"^element 500 is 0x.*\(1 of \d+ wrong\)")
        self.expect_sound(report, (0, 2))
        self.assertEqual(
            [pair["verdict"] for pair in report["pairs"]],
            ["skipped" if 1 in (pair["from"], pair["to"]) else "passed" for pair in report["pairs"]],
        )
        self.assertEqual(report["together"]["verdict"], "passed")

    def test_a_flipped_bit_in_a_task(self):
        found = findings(self.check("flip-bit=0:4000", devices=TWO))
        self.assertRegex(found[label(0), "fill"], r"^element 1000 of 131x257 is .*, but the CPU gives")
        self.assertRegex(found[label(0), "stencil"], r"^element \d+ of 131x257 is")
        self.assertRegex(found[label(0), "bfs"], r"^vertex 0 of kron:10 has depth")

    def test_a_flipped_bit_that_only_a_large_task_reaches(self):
        found = findings(self.check("flip-bit=1:1000000", devices=TWO))
        self.assertRegex(found[label(1), "fill"], r"^element 250000 of (4099x4096|515x512) is")

    def test_a_dropped_peer_copy(self):
        report = self.check("drop-copy=2:0")
        ((blamed, message),) = findings(report).items()
        self.assertEqual(blamed, (f"{label(2)} to {label(0)}", "peer copy"))
        self.assertRegex(message, r"^element 0 is 0x")
        self.assertEqual(report["together"]["verdict"], "passed")

    @cpu_only
    def test_a_dropped_store_or_a_lost_signal(self):
        for fault in ("drop-store=2:0", "lose-signal=2:0"):
            report = self.check(fault)
            self.assertEqual(list(findings(report)), [(f"{label(2)} to {label(0)}", "signals")])
            self.assertEqual(report["together"]["verdict"], "passed")

    def test_peer_copies_that_are_dropped_only_after_the_first(self):
        found = findings(self.check("drop-copy=0:1:2", devices=TWO))
        self.assertIn((f"{label(0)} to {label(1)}", "peer copy"), found)
        self.assertNotIn((f"{label(1)} to {label(0)}", "peer copy"), found)
        self.assertIn(f", on device {DEVICE},", found["all together", "stencil"])

    def test_a_dropped_copy_to_or_from_the_host(self):
        for fault, test in (("drop-copy=host:1", "upload"), ("drop-copy=1:host", "download")):
            self.assertEqual(list(findings(self.check(fault, devices=TWO))), [(label(1), test)])

    def test_a_device_that_fails_hides_no_other(self):
        for call in (1, 40):
            report = self.check(f"fail=0:{call}")
            ((blamed, message),) = findings(report).items()
            self.assertEqual(blamed, (label(0), "open" if call == 1 else "memory"))
            self.assertIn("injected", message)
            self.expect_sound(report, (1, 2))

    def test_too_little_memory_is_not_a_fault_and_not_a_pass(self):
        report = self.check("memory=100000", code=1, devices=DEVICE)
        self.assertEqual(verdicts(report["partitions"][0])["fill"], "unfinished")

    @cpu_only
    def test_stderr_names_the_fault(self):
        done = self.run_yoke(CHECK, "--quiet", code=3, env={"YOKE_CHECK": "flip-bit=0:80"})
        self.assertIn(f"the check failed: device {DEVICE}: memory: element 10 is", done.stderr)
        self.assertIn("check: FAILED", done.stdout)


@cpu_only
class Junit(Check):
    def test_it_holds_the_same_verdicts(self):
        self.write("older.xml", "older")
        (self.folder / "out.xml").symlink_to("older.xml")
        report = self.check("flip-bit=1", "--junit out.xml", devices=TWO)
        self.assertEqual(self.files(), ["older.xml", "out.xml"])
        root = ElementTree.parse(self.folder / "older.xml").getroot()
        failed = root.findall("*/testcase[failure]")
        self.assertEqual(
            {(case.get("classname"), case.get("name")): case[0].get("message") for case in failed},
            findings(report),
        )
        for suite in (root, *root):
            for total, path in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
                self.assertEqual(int(suite.get(total)), len(suite.findall(".//" + path)))

    def test_a_file_that_cannot_be_written(self):
        self.refused("check --junit absent/out.xml", "--junit", "cannot be written", code=1)
        with open(self.folder / "out.xml", "w") as same:
            self.assertIn("stdout", self.run_yoke("check --junit out.xml", code=2, stdout=same).stderr)
        self.assertIn("No space", self.run_yoke(CHECK, "--junit /dev/full", code=1).stderr)


@unittest.skipUnless(MOCK.exists(), "needs the mock of NVML")
class Soak(Case):
    def soak(self, faults, *arguments, code=0):
        paths = os.pathsep.join(filter(None, [str(MOCK), os.environ.get("LD_LIBRARY_PATH")]))
        env = {"LD_LIBRARY_PATH": paths, "MOCK_NVML": faults}
        return self.report(CHECK, "--soak 0.1", *arguments, code=code, env=env)

    def test_readings_of_a_healthy_device(self):
        report = self.soak("any-gpu")
        (one,) = report["partitions"]
        self.assertGreaterEqual(report["seconds"]["soak"], 0.1)
        self.assertGreaterEqual(one["soak_rounds"], 1)
        health = one["health"]
        self.assertEqual((health["max_celsius"], health["max_watts"]), (61, 650.5))
        self.assertEqual(
            (health["throttled_by_power"], health["throttled_by_heat"]), (health["readings"] - 1, 0)
        )
        self.assertEqual((health["ecc_corrected"], health["ecc_uncorrected"], report["warnings"]), (0, 0, []))

    @cpu_only
    def test_what_fails_and_what_warns(self):
        for fault, kind, words in [
            ("double-bit", "failures", "uncorrected ECC errors during the soak: 2"),
            ("lost", "failures", "lost the GPU"),
            ("single-bit", "warnings", "corrected ECC errors during the soak: 2"),
            ("scarred", "warnings", "before the soak: 1"),
            ("hot", "warnings", "throttled by heat"),
        ]:
            report = self.soak("any-gpu," + fault, code=3 if kind == "failures" else 0)
            self.assertIn(words, findings(report, kind)[f"device {DEVICE}", "health"])

    @cpu_only
    def test_it_runs_without_nvml_and_says_so_in_valid_xml(self):
        self.run_yoke(
            CHECK, "--soak 0.1 --junit out.xml", env={"LD_LIBRARY_PATH": str(MOCK), "MOCK_NVML": "no-driver"}
        )
        skipped = ElementTree.parse(self.folder / "out.xml").find("*/testcase[@name='health']/skipped")
        self.assertEqual(skipped.get("message"), 'NVML cannot be started: Driver <Not> "Loaded" & ??')


class Endings(Case):
    def test_a_fault_that_comes_late_ends_the_soak(self):
        env = {"YOKE_CHECK": "drop-copy=host:0:12"}
        report = self.report(CHECK, "--soak 1h", code=3, env=env)
        self.assertEqual(list(findings(report)), [(f"device {DEVICE}", "upload"), ("the server", "soak")])

    def test_an_interrupted_soak_reports_and_does_not_pass(self):
        with subprocess.Popen(
            [YOKE, *CHECK.split(), "--soak", "1h30m", "--json", "--junit", "out.xml"],
            cwd=self.folder,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            self.addCleanup(process.kill)
            while process.poll() is None and not catches(process.pid, signal.SIGINT):
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            report = json.loads(process.communicate(timeout=120)[0])
        self.assertEqual((process.returncode, report["passed"]), (1, False))
        self.assertRegex(findings(report)["the server", "soak"], r"interrupted after \d+ s of 5400 s")
        self.assertEqual(ElementTree.parse(self.folder / "out.xml").getroot().get("errors"), "1")

    @cpu_only
    def test_bad_arguments(self):
        for duration in ("0", "10x", "m", "-1", "nan", "1e3", "1m30", "1..5s", "9999d", "0x1"):
            self.refused(f"check --soak={duration}", "--soak takes", duration)
        for percent in ("0", "101", "-5", "half", "5%%", "inf"):
            self.refused(f"check --memory={percent}", "--memory takes", percent)
        self.refused("check", "YOKE_CHECK", env={"YOKE_CHECK": "slow"})


def catches(pid, number):
    (line,) = [line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "SigCgt" in line]
    return int(line.split()[1], 16) >> (number - 1) & 1


if __name__ == "__main__":
    main()
