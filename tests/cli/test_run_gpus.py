"""yoke run: the GPUs that programs get, and --memory."""

import json
import os
import re
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

from run_support import JobCase
from support import ON_GPU, YOKE, cpu_only, environment, main

SHOW = "sh -c 'echo \"$YOKE_GROUP $YOKE_DEVICES $CUDA_VISIBLE_DEVICES\"'"


def preloading(name, **more):
    return {
        "LD_PRELOAD": str(Path(YOKE).parent / f"tests/cli/lib{name}.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        **more,
    }


PRETENDED = preloading("pretended_gpus")


def meeting(count):
    """A program that ends once `count` of its kind have started."""
    return f"sh -c 'touch at-$YOKE_GROUP; until [ $(ls at-* | wc -l) = {count} ]; do sleep 0.01; done"


@cpu_only
class Pretended(JobCase):
    def test_a_program_numbers_its_groups_gpus_from_0(self):
        for devices, told in (("3,1", "0,1 GPU-3,GPU-1"), ("5,cpu,2,5", "0,cpu,1,0 GPU-5,MIG-2")):
            done = self.run_job([f"exec {SHOW}"], f"--devices {devices}", env=PRETENDED)
            self.assertEqual(done.stdout, f"0 {told}\n")

    def test_a_gpu_that_is_listed_twice_runs_two_at_once(self):
        line = f"exec --timeout 60 {meeting(4)}; echo $YOKE_GROUP $YOKE_DEVICES $CUDA_VISIBLE_DEVICES'"
        done = self.run_job([line] * 4, "--devices 0,0,1,1 --per-task 1", env=PRETENDED)
        self.assertEqual(
            sorted(done.stdout.splitlines()), ["0 0 GPU-0", "1 0 GPU-0", "2 0 GPU-1", "3 0 GPU-1"]
        )

    def waiting_run(self, lines, options):
        self.write_job(lines)
        process = self.start(f"run jobs {options}", stderr=subprocess.PIPE, env=environment(**PRETENDED))
        self.addCleanup(process.stderr.close)
        self.assertIn(b"waiting for 20 GiB of GPU memory, with 19 GiB", process.stderr.readline())
        return process

    def test_memory_is_awaited_on_each_gpu(self):
        self.write("free-0", "80")
        self.write("free-1", "19")
        process = self.waiting_run(["exec --memory 20G touch ran"], "--devices 0,1")
        self.assertNotIn("ran", self.files())
        self.write("free-1", "20")
        self.assertEqual(process.wait(), 0)
        self.assertIn("ran", self.files())

    def test_memory_is_not_promised_twice(self):
        self.write("free-0", "39")
        line = "mkdir alone && until [ -e go ]; do sleep 0.01; done && rmdir alone"
        process = self.waiting_run([line] * 2, "--shell --memory 20GiB --devices 0,0 --per-task 1")
        self.write("go", "")
        self.assertEqual(process.wait(), 0)
        lines = [f"exec --memory 19.5G --timeout 60 {meeting(2)}'"] * 2
        self.run_job(lines, "--devices 0,0 --per-task 1", env=PRETENDED)

    def test_a_wait_for_memory_ends_with_the_run(self):
        self.write("free-0", "19")
        lines = ["exec --memory 20G touch ran", "exec sh -c 'until [ -e go ]; do sleep 0.01; done; exit 9'"]
        process = self.waiting_run(lines[:1], "--devices 0 --results r.jsonl")
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        process = self.waiting_run(lines, "--devices 0,0 --per-task 1 --results r.jsonl")
        self.write("go", "")
        self.assertEqual(process.wait(), 9)
        self.assertEqual([record["status"] for record in self.records()], ["skipped", "failed", "skipped"])
        self.assertNotIn("ran", self.files())

    def test_memory_that_cannot_come_or_be_read_fails_the_line(self):
        lines = ["exec --memory 81G touch ran", "exec --memory 1G touch ran", "exec true"]
        records = self.objects(lines, "--devices 0 --keep-going", env=PRETENDED, code=1)
        self.assertIn("can never be free", records[0]["error"])
        self.assertEqual(records[1]["error"], "--memory: GPU 0: no reading")
        self.assertEqual((records[2]["status"], self.files()), ("ok", ["jobs"]))


@unittest.skipUnless(ON_GPU, "needs a GPU")
class Real(JobCase):
    def test_a_program_gets_its_gpu_and_the_runner_has_no_context(self):
        # With a task there is a context, which shows that the spy can see one.
        lines = ["fill --shape 1 -o /dev/null", f"exec {SHOW}"]
        mixed = self.run_job(lines, "--devices all", env=preloading("context_spy"))
        self.assertRegex(mixed.stderr, r"spy: [1-9]\d* contexts")
        last = re.search(r"(GPU|MIG)-[0-9a-f-]{36}$", mixed.stdout)[0]

        inner = f"exec --memory 1M env -u LD_PRELOAD {shlex.quote(YOKE)} devices --json --devices all"
        narrowed = preloading("context_spy", CUDA_VISIBLE_DEVICES=last)
        alone = self.run_job([f"exec {SHOW}", inner], "--devices 0,0", env=narrowed)
        self.assertEqual(set(re.findall("spy: (.*)", alone.stderr)), {"0 contexts on 1 GPUs"})
        told, report = alone.stdout.splitlines()
        self.assertEqual(told, f"0 0,0 {last}")
        self.assertEqual(re.findall(r'"uuid": "(.*?)"', json.dumps(json.loads(report))), [last])


if __name__ == "__main__":
    main()
