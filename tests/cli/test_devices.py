"""yoke devices."""

import shutil
import subprocess
import unittest

from support import DEVICE, ON_GPU, THREE, Case, cpu_only, main

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "YOKE_DEVICES": None}


def routes(report):
    return {(pair["from"], pair["to"]): (pair["offered"], pair["works"]) for pair in report["pairs"]}


class Devices(Case):
    def test_facts(self):
        report = self.report("devices")
        self.assertEqual((report["schema"], report["task"], report["devices"]), (1, "devices", [DEVICE]))
        self.assertEqual((report["why_no_gpu"], report["pairs"]), (None, []))
        (facts,) = report["partitions"]
        self.assertTrue(0 < facts["free_memory"] <= facts["memory"])
        text = self.run_yoke("devices").stdout
        self.assertIn(f"device {DEVICE}: {facts['name']}\n", text)
        for name in ("uuid", "pci_address", "architecture", "driver_cuda_version", "runtime_version"):
            if ON_GPU:
                self.assertIn(facts[name], text)
            else:
                self.assertIsNone(facts[name])

    @unittest.skipUnless(ON_GPU and shutil.which("nvidia-smi"), "needs a GPU and nvidia-smi")
    def test_facts_agree_with_nvidia_smi(self):
        (facts,) = self.report("devices")["partitions"]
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
        report = self.report("devices", env=NO_GPU)
        self.assertEqual(report["devices"], ["cpu"])
        self.assertIn(f"no usable GPU: {report['why_no_gpu']}\n", self.run_yoke("devices", env=NO_GPU).stdout)
        self.refused("devices --devices 0", report["why_no_gpu"], code=1, env=NO_GPU)

    def test_a_pair_that_is_offered_but_does_not_work(self):
        env = {"YOKE_CHECK": "drop-copy=2:0", "YOKE_DEVICES": THREE}
        expected = {(a, b): (True, (a, b) != (2, 0)) for a in range(3) for b in range(3) if a != b}
        self.assertEqual(routes(self.report("devices", env=env)), expected)
        rows = [line.split() for line in self.run_yoke("devices", env=env).stdout.splitlines()]
        self.assertIn([DEVICE, "CORRUPT", "works", "-"], rows)

    def test_a_pair_that_is_not_offered(self):
        report = self.report("devices --devices", THREE, env={"YOKE_CHECK": "no-peers"})
        self.assertEqual(set(routes(report).values()), {(False, False)})

    def test_a_device_that_fails_hides_no_other(self):
        report = self.report("devices --devices", THREE, code=1, env={"YOKE_CHECK": "fail=1:1"})
        self.assertEqual([bool(one["error"]) for one in report["partitions"]], [False, True, False])
        self.assertEqual((routes(report)[0, 2], routes(report)[0, 1]), ((True, True), (None, None)))

    @cpu_only
    def test_bad_arguments(self):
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
