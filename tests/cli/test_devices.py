"""yoke devices."""

# ctest: cpu=1 gpu=1

import json
import shutil
import subprocess
import unittest
from pathlib import Path

from support import DEVICE, ON_GPU, THREE, YOKE, Case, cpu_only, environment, main

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "YOKE_DEVICES": None}


def routes(report):
    return {(pair["from"], pair["to"]): (pair["offered"], pair["works"]) for pair in report["pairs"]}


class Devices(Case):
    def resources(self):
        specification = json.loads((self.folder / "gpus.json").read_text())
        self.assertEqual(specification["version"], {"major": 1, "minor": 0})
        return specification["local"][0]["gpus"]

    def test_facts_and_a_pair_that_is_offered_but_does_not_work(self):
        env = {"YOKE_CHECK": "drop-copy=2:0", "YOKE_DEVICES": THREE}
        report = self.report("devices --ctest gpus.json", env=env)
        self.assertEqual((report["schema"], report["task"], report["devices"]), (1, "devices", [DEVICE] * 3))
        self.assertEqual((report["why_no_gpu"], self.resources()), (None, [{"id": DEVICE, "slots": 3}]))
        expected = {(a, b): (True, (a, b) != (2, 0)) for a in range(3) for b in range(3) if a != b}
        self.assertEqual(routes(report), expected)
        facts = report["partitions"][0]
        self.assertTrue(0 < facts["free_memory"] <= facts["memory"])
        text = self.run_yoke("devices", env=env).stdout
        self.assertIn([DEVICE, "CORRUPT", "works", "-"], [line.split() for line in text.splitlines()])
        self.assertIn(f"host {report['host']['name']}, 20", text)
        self.assertIn(f"device {DEVICE} (partition 0): {facts['name']}\n", text)
        for name in ("uuid", "pci_address", "architecture", "driver_cuda_version", "runtime_version"):
            if ON_GPU:
                self.assertIn(facts[name], text)
            else:
                self.assertIsNone(facts[name])
        if ON_GPU and shutil.which("nvidia-smi"):
            self.expect_nvidia_smi_to_agree(facts)

    def expect_nvidia_smi_to_agree(self, facts):
        query = "--query-gpu=uuid,name,compute_cap,driver_version,pci.bus_id"
        command = ["nvidia-smi", "--id=" + facts["pci_address"], query, "--format=csv,noheader"]
        uuid, name, capability, driver, address = (
            subprocess.check_output(command, text=True).strip().split(", ")
        )
        if "MIG" not in facts["name"]:
            self.assertEqual((facts["uuid"], facts["name"]), (uuid, name))
        self.assertEqual(facts["architecture"], "sm_" + capability.replace(".", ""))
        self.assertEqual(facts["driver_version"], driver)
        self.assertTrue(address.lower().endswith(facts["pci_address"]))

    @cpu_only
    def test_with_no_gpu_it_says_why(self):
        report = self.report("devices --ctest gpus.json", env=NO_GPU)
        self.assertEqual((report["devices"], self.resources()), (["cpu"], []))
        self.assertIn(f"no usable GPU: {report['why_no_gpu']}\n", self.run_yoke("devices", env=NO_GPU).stdout)
        self.refused("devices --devices 0", report["why_no_gpu"], code=1, env=NO_GPU)

    @cpu_only
    def test_a_pair_that_is_not_offered(self):
        report = self.report("devices --devices", THREE, env={"YOKE_CHECK": "no-peers"})
        self.assertEqual(set(routes(report).values()), {(False, False)})

    @cpu_only
    def test_a_device_that_fails_hides_no_other(self):
        report = self.report(
            "devices --ctest gpus.json --devices", THREE, code=1, env={"YOKE_CHECK": "fail=1:1"}
        )
        self.assertEqual(self.resources(), [{"id": DEVICE, "slots": 2}])
        self.assertEqual([bool(one["error"]) for one in report["partitions"]], [False, True, False])
        self.assertEqual((routes(report)[0, 2], routes(report)[0, 1]), ((True, True), (None, None)))

    @cpu_only
    @unittest.skipUnless(shutil.which("ctest"), "needs CTest")
    def test_the_example_project_runs_on_what_ctest_gives_it(self):
        self.run_yoke(f"devices --ctest gpus.json --devices {DEVICE},{DEVICE}")
        project = Path(__file__).resolve().parents[2] / "examples" / "ctest"
        options = {"cwd": self.folder, "env": environment(YOKE_DEVICES=None), "text": True}
        subprocess.check_output(["cmake", "-S", project, "-B", ".", f"-DYOKE_PROGRAM={YOKE}"], **options)
        command = ["ctest", "--resource-spec-file", "gpus.json", "-V", "-j4"]
        output = subprocess.check_output(command, **options)
        self.assertIn(f"  devices   {DEVICE} (", output)
        self.assertNotIn("no usable GPU", output)

    @cpu_only
    def test_bad_arguments(self):
        self.refused("devices --ctest absent/gpus.json", "--ctest", code=1)
        self.refused("devices 0", "--devices")
        self.refused("devices --devices gpu", "--devices", "'gpu'")
        self.refused("devices", "YOKE_DEVICES", env={"YOKE_DEVICES": "0-"})
        self.refused("devices --verify", "no option --verify")

    @cpu_only
    def test_every_example_runs(self):
        for command in ("devices", "check"):
            examples = self.run_yoke(command, "--help").stdout.split("Examples:\n")[1].splitlines()
            self.assertGreaterEqual(len(examples), 3)
            for example in examples:
                self.run_yoke(example.replace("yoke", "", 1))


if __name__ == "__main__":
    main()
