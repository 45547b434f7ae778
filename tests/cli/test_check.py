"""yoke check: sound devices pass, and each fault is put down to the device or pair that has it."""

# ctest: cpu=3 gpu=3

import json
import os
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import DEVICE, ON_GPU, THREE, YOKE, Case, cpu_only, environment, main, processes

MOCK = Path(YOKE).parent / "tests/probe/mock"
TWO = f"{DEVICE},{DEVICE}"
CHECK = "check --memory 1" if ON_GPU else "check --memory 0.01"
PATIENCE = 4  # seconds that no sound test takes, even under a sanitizer
DATE = r"20\d\d-\d\d-\d\dT[\d:]{8}"
ALONE = ["open", "memory", "upload", "download", "copy", "multiply-add", "fill", "stencil", "bfs"]


def label(position):
    return f"device {DEVICE} (partition {position})"


def verdicts(subject):
    return {test["test"]: test["verdict"] for test in subject["tests"]}


def findings(report, kind="failures"):
    return {(found["subject"], found["test"]): found["message"] for found in report[kind]}


def mocked(faults):
    paths = os.pathsep.join(filter(None, [str(MOCK), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": paths, "MOCK_NVML": faults}


class Check(Case):
    def check(self, fault, *arguments, code=3, devices=THREE, nvml=None):
        env = {"YOKE_CHECK": fault, **(mocked("any-gpu " + nvml) if nvml is not None else {})}
        report = self.report(CHECK, "--devices", devices, *arguments, code=code, env=env)
        self.assertIs(report["passed"], code == 0)
        return report

    def expect_sound(self, report, positions):
        for position in positions:
            found = verdicts(report["partitions"][position])
            self.assertEqual([found[test] for test in ALONE], ["passed"] * len(ALONE))


@cpu_only
class Sound(Check):
    def test_the_report_for_people(self):
        text = self.run_yoke(CHECK, "--devices", TWO, env={"YOKE_CHECK": "no-peers"}).stdout
        self.assertIn(f"{label(1)}: passed", text)
        self.assertIn(f"{label(1)} to {label(0)}: passed (through the host", text)
        self.assertRegex(text, r"memory [\d.e-]+ of [\d.]+ GiB, upload")
        self.assertRegex(text, r"all together: passed.*\ncheck: passed, in")
        self.assertRegex(text, rf"^host {socket.gethostname()}, {DATE}Z\n")

    def test_partitions_of_one_device_share_the_memory_asked_for(self):
        env = {"YOKE_CHECK": f"memory={2**25}"}
        for one in self.report("check --memory 30% --devices", TWO, env=env)["partitions"]:
            self.assertAlmostEqual(one["memory_tested"] / one["free_memory"], 0.15, places=4)

    def test_the_host_is_spared_by_default(self):
        (cpu,) = self.report("check --devices cpu")["partitions"]
        self.assertLessEqual(cpu["memory_tested"], 2**27)

    def test_all_of_the_memory_still_leaves_room(self):
        (cpu,) = self.report("check --devices cpu --memory 100", env={"YOKE_CHECK": f"memory={2**25}"})[
            "partitions"
        ]
        self.assertAlmostEqual(cpu["memory_tested"] / cpu["free_memory"], 0.5, places=4)

    def test_a_fallback_to_the_cpu_does_not_pass(self):
        report = self.report("check", code=3, env={"CUDA_VISIBLE_DEVICES": "", "YOKE_DEVICES": None})
        self.assertEqual((report["passed"], report["devices"]), (False, ["cpu"]))
        self.assertIn(report["why_no_gpu"], findings(report)["the server", "gpus"])


class Hardware(Check):
    """Faults that a GPU's own kernels must catch, and one that ends its process; several to a run."""

    def test_a_flipped_bit_and_a_dropped_upload_and_a_crash(self):
        report = self.check("flip-bit=1:4000,drop-copy=host:0,crash=2:40")
        found = findings(report)
        self.assertRegex(found[label(1), "memory"], r"^element 500 is 0x.*\(1 of \d+ wrong\)")
        self.assertRegex(found[label(1), "fill"], r"^element 1000 of 131x257 is .*, but the CPU gives")
        self.assertRegex(found[label(1), "stencil"], r"^element \d+ of 131x257 is")
        self.assertRegex(found[label(1), "bfs"], r"^vertex 0 of kron:10 has depth")
        self.assertEqual([x for x in found if x[0] != label(1)], [(label(0), "upload"), (label(2), "memory")])
        self.assertIn("died of signal 9", found[label(2), "memory"])

    def test_peer_copies_that_are_dropped_only_after_the_first(self):
        report = self.check("drop-copy=0:1:2", devices=TWO)
        found = findings(report)
        self.expect_sound(report, (0, 1))
        self.assertIn((f"{label(0)} to {label(1)}", "peer copy"), found)
        self.assertNotIn((f"{label(1)} to {label(0)}", "peer copy"), found)
        self.assertIn(f", on device {DEVICE},", found["all together", "stencil"])

    @unittest.skipUnless(ON_GPU, "needs a GPU")
    def test_a_soak_reads_nvml_and_a_gpu_that_is_not_there_fails_alone(self):
        report = self.check("", "--soak 0.1", devices="0,9999")
        ((blamed, message),) = findings(report).items()
        self.assertEqual(blamed, ("device 9999", "open"))
        self.assertIn("CUDA does not find it", message)
        self.expect_sound(report, [0])
        one = report["partitions"][0]
        self.assertGreaterEqual(one["soak_rounds"], 1)
        self.assertTrue(verdicts(one)["health"] == "skipped" or 0 < one["health"]["max_celsius"] < 120)


@cpu_only
class Blame(Check):
    def test_a_flipped_bit_that_only_a_large_task_reaches(self):
        found = findings(self.check("flip-bit=1:1000000", devices=TWO))
        self.assertRegex(found[label(1), "fill"], r"^element 250000 of 515x512 is")

    def test_a_dropped_peer_copy(self):
        report = self.check("drop-copy=2:0")
        ((blamed, message),) = findings(report).items()
        self.assertEqual(blamed, (f"{label(2)} to {label(0)}", "peer copy"))
        self.assertRegex(message, r"^element 0 is 0x")
        self.assertEqual(report["together"]["verdict"], "passed")

    def test_a_dropped_store_or_a_lost_signal(self):
        for fault in ("drop-store=2:0", "lose-signal=2:0"):
            report = self.check(fault)
            self.assertEqual(list(findings(report)), [(f"{label(2)} to {label(0)}", "signals")])
            self.assertEqual(report["together"]["verdict"], "passed")

    def test_a_dropped_copy_to_the_host(self):
        self.assertEqual(
            list(findings(self.check("drop-copy=1:host", devices=TWO))), [(label(1), "download")]
        )

    def test_a_device_that_fails_hangs_or_takes_a_sticky_error_fails_alone(self):
        for fault, test, words in [
            ("fail=1:1", "open", "injected"),
            ("sticky=1:40", "memory", "injected"),
            ("hang=1:40", "memory", f"hangs: no answer in {PATIENCE} s"),
        ]:
            report = self.check(fault, f"--timeout {PATIENCE} --junit out.xml")
            ((blamed, message),) = findings(report).items()
            self.assertEqual(blamed, (label(1), test))
            self.assertIn(words, message)
            self.expect_sound(report, (0, 2))
            self.assertEqual(
                [pair["verdict"] for pair in report["pairs"]],
                ["skipped" if 1 in (pair["from"], pair["to"]) else "passed" for pair in report["pairs"]],
            )
            self.assertEqual(report["together"]["verdict"], "passed")
            (case,) = ElementTree.parse(self.folder / "out.xml").findall("*/testcase[failure]")
            self.assertEqual((case.get("classname"), case.get("name")), blamed)

    def test_a_link_that_hangs_hides_no_other(self):
        report = self.check("hang-copy=0:1:2", f"--timeout {PATIENCE}", devices=TWO)
        self.expect_sound(report, (0, 1))
        self.assertEqual([pair["verdict"] for pair in report["pairs"]], ["failed", "passed"])
        self.assertIn("hangs", findings(report)[f"{label(0)} to {label(1)}", "peer copy"])

    def test_a_busy_device_is_unfinished(self):
        report = self.check("busy=0:1", code=1, devices=TWO)
        self.assertEqual([one["verdict"] for one in report["partitions"]], ["unfinished", "passed"])
        self.assertIn("busy with other programs", findings(report)[label(0), "open"])

    def test_a_slow_device(self):
        message = findings(self.check("slow=1:30", code=0, devices=TWO), "warnings")[label(1), "speed"]
        self.assertIn("is slow", message)

    def test_a_slow_pair_warns_and_fails_a_strict_check(self):
        for strict, code in (("", 0), ("--strict", 3)):
            report = self.check("slow-copy=1:0", strict, "--junit out.xml", code=code, devices=TWO)
            message = findings(report, "warnings")[f"{label(1)} to {label(0)}", "speed"]
            self.assertRegex(message, r"^peer copy is slow: .* on device cpu .partition 0. to")
            failures = ElementTree.parse(self.folder / "out.xml").getroot().get("failures")
            self.assertEqual((report["failures"], failures != "0"), ([], bool(strict)))

    def test_too_little_memory_is_not_a_fault_and_not_a_pass(self):
        report = self.check("memory=100000", code=1, devices=DEVICE)
        self.assertEqual(verdicts(report["partitions"][0])["fill"], "unfinished")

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
        self.assertEqual(report["host"]["name"], socket.gethostname())
        self.assertRegex(report["date"], DATE)
        stamps = {(suite.get("hostname"), suite.get("timestamp") + "Z") for suite in root}
        self.assertEqual(stamps, {(report["host"]["name"], report["date"])})
        for suite in (root, *root):
            for total, path in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
                self.assertEqual(int(suite.get(total)), len(suite.findall(".//" + path)))

    def test_a_file_that_cannot_be_written(self):
        self.refused("check --junit absent/out.xml", "--junit", "cannot be written", code=1)
        with open(self.folder / "out.xml", "w") as same:
            self.assertIn("stdout", self.run_yoke("check --junit out.xml", code=2, stdout=same).stderr)
        self.assertIn("No space", self.run_yoke(CHECK, "--junit /dev/full", code=1).stderr)


@unittest.skipUnless(MOCK.exists() and not ON_GPU, "needs the mock of NVML, and no GPU")
class Health(Check):
    def expect(self, kind, cases, *arguments, code):
        """Each fault goes to a device of its own, and the last device has none."""
        nvml = " ".join(f"{position}:{fault}" for position, fault in enumerate(cases))
        report = self.check(
            "", *arguments, code=code, devices=",".join(["cpu"] * (len(cases) + 1)), nvml=nvml
        )
        found = {
            subject: text for (subject, test), text in findings(report, kind).items() if test == "health"
        }
        self.assertEqual(list(found), list(map(label, range(len(cases)))))
        for text, words in zip(found.values(), cases.values()):
            self.assertIn(words, text)
        self.expect_sound(report, [-1])

    def test_readings_of_a_healthy_device_whose_clock_changed(self):
        report = self.check("", "--soak 0.1 --strict", code=0, devices="cpu", nvml="blip")
        (one,) = report["partitions"]
        self.assertGreaterEqual(report["seconds"]["soak"], 0.1)
        self.assertGreaterEqual(one["soak_rounds"], 1)
        expected = {"max_celsius": 61, "max_watts": 650.5, "ecc_corrected": 0, "ecc_uncorrected": 0}
        expected.update(throttled_by_power=one["health"]["readings"] - 1, throttled_by_heat=0)
        expected.update(throttled_by_hardware=1, remapped_rows=3, remap_pending=False, nvlink_errors=0)
        expected.update(pcie_width=16, pcie_generation=5)
        self.assertEqual({name: one["health"][name] for name in expected}, expected)

    def test_what_fails(self):
        cases = {
            "double-bit": "uncorrected ECC errors during the check: 2",
            "lost": "lost the GPU",
            "vanishes": "it has vanished",
            "all-errors": "every reading of NVML fails",
            "remap-failed": "could not be remapped",
            "link-recovery": "NVLink recoveries during the check: 1",
        }
        self.expect("failures", cases, code=3)

    def test_what_warns_of_memory_and_clocks(self):
        cases = {
            "single-bit": "corrected ECC errors during the check: 2",
            "scarred": "before the check: 1",
            "new-row": "remapped during the check: 1",
            "remap-pending": "when the GPU is reset",
            "hot": "throttled by heat",
        }
        self.expect("warnings", cases, code=0)

    def test_what_warns_of_links_and_power(self):
        cases = {
            "link-errors": "NVLink errors during the check: 3",
            "narrow": "8 of its 16 lanes",
            "downgraded": "generation 3 under load, not 5",
            "braked": "throttled by the hardware",
        }
        self.expect("warnings", cases, code=0)

    def test_no_readings_are_no_pass(self):
        report = self.check("", f"--timeout {PATIENCE}", code=1, devices=TWO, nvml="0:no-sensors 1:stuck")
        self.assertEqual([verdicts(one)["health"] for one in report["partitions"]], ["skipped", "unfinished"])

    def test_a_gpu_that_is_lost_during_a_pairs_test_takes_the_blame(self):
        report = self.check("hang-copy=1:0:2", nvml="1:lost-later")
        self.assertEqual(list(findings(report)), [(label(1), "health")])
        self.assertEqual(report["together"]["verdict"], "passed")

    @unittest.skipIf(Path("/dev/nvidiactl").exists(), "CUDA would find real GPUs")
    def test_a_gpu_that_blinds_cuda_is_named(self):
        env = {**mocked("second-gone"), "YOKE_DEVICES": None, "CUDA_VISIBLE_DEVICES": None}
        report = self.report("check", code=3, env=env)
        self.assertEqual(report["devices"], ["0", "1"])
        self.assertIn("lost GPU 1 of its 2", findings(report)["the server", "gpus"])

    def test_it_runs_without_nvml_and_says_so_in_valid_xml(self):
        self.run_yoke(CHECK, "--soak 0.1 --junit out.xml", env=mocked("no-driver"))
        skipped = ElementTree.parse(self.folder / "out.xml").find("*/testcase[@name='health']/skipped")
        self.assertEqual(skipped.get("message"), 'NVML cannot be started: Driver <Not> "Loaded" & ??')


@cpu_only
class Endings(Case):
    def test_a_fault_that_comes_late_ends_the_soak(self):
        env = {"YOKE_CHECK": "drop-copy=host:0:12"}
        report = self.report(CHECK, "--soak 1h", code=3, env=env)
        self.assertEqual(list(findings(report)), [(f"device {DEVICE}", "upload"), ("the server", "soak")])

    def test_no_process_outlives_a_check_that_is_killed(self):
        line = [YOKE, *CHECK.split()]
        with subprocess.Popen(line, env=environment(YOKE_CHECK="hang=0:1")) as process:
            self.addCleanup(process.kill)
            while not (testers := processes(process.pid, "yoke-test-0")):
                time.sleep(0.02)
            process.kill()
        deadline = time.monotonic() + 60
        while testers & processes(None, "yoke-test-0"):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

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

    def test_bad_arguments(self):
        for duration in ("0", "10x", "m", "-1", "nan", "1e3", "1m30", "1..5s", "9999d", "0x1"):
            self.refused(f"check --soak={duration}", "--soak takes", duration)
        for percent in ("0", "101", "-5", "half", "5%%", "inf"):
            self.refused(f"check --memory={percent}", "--memory takes", percent)
        self.refused("check --timeout 0", "--timeout takes")
        self.refused("check", "YOKE_CHECK", env={"YOKE_CHECK": "slow"})


def catches(pid, number):
    (line,) = [line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "SigCgt" in line]
    return int(line.split()[1], 16) >> (number - 1) & 1


if __name__ == "__main__":
    main()
