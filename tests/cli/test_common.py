"""What every task shares: options, the report, devices, output files and exit codes."""

import os
import pty
import resource
import shutil
import subprocess
import threading
import unittest

from support import DEVICE, ON_GPU, THREE, YOKE, Case, cpu_only, environment, main

TASKS = {
    "fill --shape 37x41 --random 3": {"shape", "dtype", "gb_per_s"},
    "stencil --shape 37x41 --init random --preset heat --steps 5": {
        "shape",
        "dtype",
        "steps",
        "gcells_per_s",
    },
    "bfs --generate kron:9": {
        *("vertices", "edges", "directed", "sources", "reached"),
        *("max_depth", "depth_sum", "level_sizes", "gteps"),
    },
}
ENDLESS = "stencil --shape 300x300 --preset heat --steps 1000000000000"


class Report(Case):
    def test_json_has_its_fields_and_one_checksum_on_any_devices(self):
        for task, fields in TASKS.items():
            alone = self.report(task, "--devices cpu")
            self.assertIsNone(alone["verified"])
            for devices in (THREE, f"{DEVICE},cpu --force-staging"):
                report = self.report(task, "--verify --devices", devices)
                self.assertLessEqual(fields, report.keys())
                self.assertEqual((report["schema"], report["task"]), (1, task.split()[0]))
                self.assertEqual(report["devices"], devices.split()[0].split(","))
                self.assertIs(report["verified"], True)
                self.assertEqual(report["checksum"], alone["checksum"])
                self.assertEqual(set(report["seconds"]), {"load", "setup", "compute", "gather", "total"})
                self.check_partitions(report)

    def check_partitions(self, report):
        parts = report["partitions"]
        self.assertEqual([part["device"] for part in parts], report["devices"])
        self.assertEqual(
            [part["range"][0] for part in parts], [0] + [part["range"][1] for part in parts[:-1]]
        )
        self.assertEqual(parts[-1]["range"][1], report.get("vertices", 37))
        self.assertEqual(max(part["seconds"] for part in parts), report["seconds"]["compute"])

    def test_a_wrong_result_exits_3_and_writes_nothing(self):
        for task in TASKS:
            report = self.report(task, "--verify -o out.npy", code=3, env={"YOKE_CHECK": "flip-bit"})
            self.assertIs(report["verified"], False)
            self.assertEqual(self.files(), [])

    def test_a_device_failure_exits_1(self):
        for task in TASKS:
            check = {"YOKE_CHECK": "fail=2:25", "YOKE_DEVICES": THREE}
            self.refused(task, f"device {DEVICE} (partition 2): ", "injected", code=1, env=check)

    def test_a_job_too_big_exits_1_with_bytes_needed_and_free(self):
        for task in TASKS:
            self.refused(
                task, "does not fit", ") needed", ") free", code=1, env={"YOKE_CHECK": "memory=1500"}
            )

    @cpu_only
    def test_a_full_stdout_exits_1(self):
        with open("/dev/full", "w") as full:
            self.assertIn("stdout", self.run_yoke("fill --shape 1", code=1, stdout=full).stderr)


@cpu_only
class Help(Case):
    def test_version(self):
        self.assertRegex(self.run_yoke("--version").stdout, r"^yoke \d+\.\d+\.\d+\n$")

    def test_every_example_runs(self):
        self.write_npy("field.npy", (4, 4), range(16))
        self.write("weights.txt", "0 0.25 0\n0.25 0 0.25\n0 0.25 0\n")
        self.write("graph.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n")
        self.write("edges.txt", "1 2\n")
        for command in ("", "fill", "stencil", "bfs", "bench"):
            text = self.run_yoke(command, "--help").stdout.split("Examples:\n")[1]
            examples = [line[7:] for line in text.splitlines() if line.startswith("  yoke ")]
            self.assertGreaterEqual(len(examples), 3)
            for example in examples:
                self.run_yoke(example)


@cpu_only
class Arguments(Case):
    def test_both_spellings_in_any_order(self):
        self.assertEqual(
            self.report("fill --value=-2 --shape=3x4")["checksum"],
            self.report("fill --shape 3x4 --value -2")["checksum"],
        )

    def test_bad_arguments_name_the_option_and_what_it_takes(self):
        for arguments, *phrases in [
            ("", "Usage"),
            ("fil", "no command 'fil'"),
            ("fill", "--shape", "512x512"),
            ("fill --shape", "--shape needs a value"),
            ("fill --shape --json", "--shape needs a value"),
            ("fill --shape 0x3", "--shape takes", "'0x3'"),
            ("fill --shape 3x", "--shape takes"),
            ("fill --shape -3", "--shape takes"),
            ("fill --shape 4294967296x4294967296", "--shape", "overflows"),
            ("fill --shape 3 --shape 4", "--shape is given twice"),
            ("fill --shape 3 --colour red", "no option --colour"),
            ("fill --shape 3 --json=yes", "--json takes no value"),
            ("fill --shape 3 out.npy", "-o"),
            ("fill --shape 3 -o out.CSV", "-o takes the name of a .npy or .vti file"),
            ("fill --shape 3 --dtype f16", "--dtype takes f32, f64, i32 or i64"),
            ("fill --shape 3 --iota --random 1", "--iota and --random"),
            ("fill --shape 3 --random 18446744073709551616", "--random takes"),
            ("fill --shape 3 --value 1e39", "--value takes"),
            ("fill --shape 3 --value 1,5", "--value takes"),
            ("fill --shape 3 --value 1.5 --dtype i32", "--value takes"),
            ("fill --shape 3 --value 2147483648 --dtype i32", "--value takes"),
            ("fill --shape 3 --value 9223372036854775808 --dtype i64", "--value takes"),
            ("fill --shape 3 --grid 1,1,1", "--grid and --block"),
            ("fill --shape 3 --grid 1,65536,1 --block 1,1,1", "--grid takes", "65535"),
            ("fill --shape 3 --grid 1,1,1 --block 32,32,2", "--block takes", "1024 threads"),
            ("fill --shape 3 --devices gpu", "--devices", "0-3"),
            ("bfs", "--generate"),
            ("bfs --generate kron:31", "--generate", "up to 30"),
            ("bfs --generate grid:0x4", "--generate", "ROWSxCOLS"),
            ("bfs --generate kron:3 --source 8", "--source", "no vertex 8"),
            ("bfs --generate kron:3 --random-sources 9", "--random-sources", "only 8"),
            ("bfs --generate kron:3 --source 1 --random-sources 2", "--source and --random-sources"),
            ("bfs --generate kron:3 --directed --undirected", "--directed and --undirected"),
            ("bfs --generate kron:3 --max-depth -1", "--max-depth takes"),
        ]:
            self.refused(arguments, *phrases)


class Devices(Case):
    @cpu_only
    def test_without_a_gpu_only_all_falls_back(self):
        hidden = {"CUDA_VISIBLE_DEVICES": "", "YOKE_DEVICES": None}
        self.assertEqual(self.report("fill --shape 3", env=hidden)["devices"], ["cpu"])
        self.assertRegex(self.run_yoke("fill --shape 3", env=hidden).stderr, r"no usable GPU.*: \w+")
        self.assertEqual(self.run_yoke("fill --shape 3 --quiet", env=hidden).stderr, "")
        self.refused("fill --shape 3 --devices 0", "GPU 0 cannot be used", code=1, env=hidden)

    @cpu_only
    def test_the_option_overrides_the_variable(self):
        self.refused("fill --shape 3", "YOKE_DEVICES", env={"YOKE_DEVICES": "x"})
        self.assertEqual(
            self.report("fill --shape 3 --devices cpu", env={"YOKE_DEVICES": "x"})["devices"], ["cpu"]
        )

    @cpu_only
    def test_neither_the_driver_nor_nccl_is_needed_to_start(self):
        needed = subprocess.run(["ldd", YOKE], capture_output=True, text=True, check=True).stdout
        self.assertIn("libyoke", needed)
        self.assertNotRegex(needed, "libcuda|libnvrtc|libnccl")

    @unittest.skipUnless(ON_GPU and shutil.which("nvidia-smi"), "needs a GPU and nvidia-smi")
    def test_visible_devices_may_be_uuids(self):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        uuid = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0]
        report = self.report("fill --shape 3 --devices all", env={"CUDA_VISIBLE_DEVICES": uuid})
        self.assertEqual(report["devices"], ["0"])

    @unittest.skipUnless(ON_GPU, "needs a GPU")
    def test_ptx_is_embedded_and_a_missing_image_is_explained(self):
        only_ptx = {"CUDA_FORCE_PTX_JIT": "1"}
        self.assertTrue(self.report("fill --shape 99 --iota --verify", env=only_ptx)["verified"])
        no_image = {**only_ptx, "CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
        self.refused("fill --shape 3", "NVIDIA", " is sm_", "was built for", code=1, env=no_image)


class Output(Case):
    @cpu_only
    def test_a_batch_makes_no_files_beside_a_device(self):
        (self.folder / "sink").symlink_to("/dev/null")
        self.run_yoke("bfs --generate grid:3x3 --random-sources 2 -o sink")
        self.assertEqual(self.files(), ["sink"])

    @cpu_only
    def test_the_picture_does_not_replace_the_array(self):
        done = self.run_yoke("stencil --shape 4x4 --preset heat --steps 1 -o same --png ./same", code=2)
        self.assertRegex(done.stderr, "both name|without libpng")
        self.assertEqual(self.files(), [])

    def test_fills_are_written_as_npy(self):
        self.run_yoke("fill --shape 5x2 --iota --dtype i32 -o a.npy --devices", THREE)
        self.assertEqual(self.read_npy("a.npy"), ((5, 2), list(range(10))))
        self.batch(
            ["fill --shape 2 -o a.npy", "fill --shape 1 --dtype i64 --value 9007199254740993 -o b.npy"]
        )
        self.assertEqual(self.read_npy("a.npy"), ((2,), [1.0, 1.0]))
        self.assertEqual(self.read_npy("b.npy"), ((1,), [9007199254740993]))
        self.assertEqual(self.files(), ["a.npy", "b.npy", "batch.jobs"])

    def test_a_failed_write_leaves_the_older_file_whole(self):
        def small_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        for task in TASKS:
            self.write("out.npy", "older")
            self.refused(f"{task} -o out.npy", "out.npy: cannot be written", code=1, preexec_fn=small_disk)
            self.assertEqual((self.folder / "out.npy").read_text(), "older")
            self.assertEqual(self.files(), ["out.npy"])

    @cpu_only
    def test_an_unwritable_target_is_found_before_computing(self):
        self.refused(f"{ENDLESS} -o missing/out.npy", "missing/out.npy: cannot be written", code=1)
        self.refused(f"{ENDLESS} -o .", "Is a directory", code=1)

    def test_links_and_pipes_are_written_through(self):
        task = f"fill --shape 300x300 --iota --devices {THREE} -o"
        self.write("real.npy", "older")
        (self.folder / "link.npy").symlink_to("real.npy")
        self.run_yoke(task, "link.npy")
        self.assertTrue((self.folder / "link.npy").is_symlink())

        os.mkfifo(self.folder / "pipe")
        piped = []
        reader = threading.Thread(
            target=lambda: piped.append((self.folder / "pipe").read_bytes()), daemon=True
        )
        reader.start()
        self.run_yoke(task, "pipe")
        reader.join(60)
        self.assertEqual(piped, [(self.folder / "real.npy").read_bytes()])


class Progress(Case):
    def first_words(self, reading, writing):
        command = [YOKE, *ENDLESS.split()]
        with subprocess.Popen(command, env=environment(TERM="xterm"), stderr=writing) as process:
            os.close(writing)
            text = b""
            with open(reading, "rb", buffering=0) as stream:
                while b"left" not in text and process.poll() is None:
                    text += stream.read(1000)
                process.kill()
        return text.decode()

    @cpu_only
    def test_a_terminal_gets_a_bar(self):
        self.assertRegex(self.first_words(*pty.openpty()), r"^\rstepping \[ +\] 0% .*/s .* left")

    def test_a_log_gets_plain_lines(self):
        self.assertRegex(self.first_words(*os.pipe()), r"^yoke: stepping 0% [^\r\033]* left")


main()
