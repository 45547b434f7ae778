"""Each way of installing the package, into an environment outside the checkout: `test_wheels.py BUILD_DIR`.

It needs a package index, and builds the library several times, so only .ci/run starts it.
"""

import shutil
import sys
import unittest
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "package"))
from support import CACHE, HAS_CUDA, HAS_MPI, SOURCE, VERSION, Case, main, run, without_nvcc  # noqa: E402

USE = """
import numpy, yoke
u = yoke.stencil(numpy.float32([0, 8, 0]), preset="heat", steps=1, devices="cpu")
print(yoke.__version__, u.tolist(), yoke.Graph([[4, 5]], devices="cpu").bfs(5).depths.tolist())
"""
# The folders that the loader searches on libyoke's behalf must hold NVRTC, and it its builtins.
FIND_NVRTC = """
import ctypes, os, re, subprocess, yoke
folder = os.path.dirname(yoke.__file__)
listed = re.search(r"R(UN)?PATH.*\\[(.*)\\]", subprocess.getoutput(f"readelf -d {folder}/libyoke.so.0"))[2]
paths = [each.replace("$ORIGIN", folder) + "/libnvrtc.so.MAJOR" for each in re.findall(r"[$][^:]*", listed)]
nvrtc, program = ctypes.CDLL(next(filter(os.path.exists, paths))), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void f() {}", None, 0, None, None)
print(nvrtc.nvrtcCompileProgram(program, 0, None))
"""
# What is tested is where files land, so the quickest build will do.
QUICK = {"CMAKE_ARGS": "-DCMAKE_C_FLAGS_RELEASE=-O0", "CUDAARCHS": "80-virtual", "PYTHONPATH": None}


class Wheels(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.copy = cls.folder / "repository"
        for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=SOURCE).split("\0"):
            if (SOURCE / name).is_file():
                (cls.copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(SOURCE / name, cls.copy / name)
        for words in ("init", "add .", "-c user.name=test -c user.email= commit --no-gpg-sign -m test"):
            run("git", *words.split(), cwd=cls.copy)
        cls.bin = cls.folder / "environment/bin"
        run(sys.executable, "-m", "venv", cls.bin.parent)

    def pip(self, *words, env=(), **options):
        return run(self.bin / "pip", *words, env={**QUICK, **dict(env)}, **options)

    def use(self, program, *words):
        return run(
            self.bin / program, *words, cwd=self.folder, env={"PYTHONPATH": None, "LD_LIBRARY_PATH": None}
        )

    def assert_installed(self, has_cuda):
        self.addCleanup(self.pip, "uninstall", "-y", "yoke")
        self.assertEqual(self.use("python", "-c", USE), f"{VERSION} [0.0, 6.0, 0.0] [1, 0]\n")
        self.assertIn("Requires: numpy\n", self.pip("show", "yoke"))
        self.assertIn(
            '"verified":true', self.use("yoke", "bfs", "--generate", "grid:9x9", "--verify", "--json")
        )
        self.assertEqual("built without CUDA" in self.use("yoke", "fill", "--shape", "1"), not has_cuda)

    def without_cuda(self):
        # The build would find the toolkit in its usual folders too.
        hidden = " -DYOKE_NVCC=OFF"
        return {**without_nvcc(self.folder), "CMAKE_ARGS": QUICK["CMAKE_ARGS"] + hidden}

    def test_a_checkout_without_nvcc(self):
        self.pip("install", ".", cwd=self.copy, env=self.without_cuda())
        self.assert_installed(has_cuda=False)
        if HAS_MPI:
            launch = [CACHE["MPIEXEC_EXECUTABLE"], "-n", "2", self.bin / "yoke"]
            self.assertIn('"rank":1', run(*launch, "fill", "--shape", "9", "--devices", "cpu", "--json"))

    def test_a_git_url(self):
        self.pip("install", f"git+{self.copy.as_uri()}", env=self.without_cuda())
        self.assert_installed(has_cuda=False)

    @unittest.skipUnless(HAS_CUDA, "needs nvcc")
    def test_a_wheel_with_cuda_and_nvrtc(self):
        self.pip("wheel", "--no-deps", "-w", self.folder, self.copy)
        (wheel,) = self.folder.glob(f"yoke-{VERSION}-py3-none-linux_*.whl")
        with zipfile.ZipFile(wheel) as archive:
            self.assertIn("yoke/py.typed", archive.namelist())
            self.assertEqual(
                [name for name in archive.namelist() if "/libyoke." in name], ["yoke/libyoke.so.0"]
            )
        major = "12" if "release 12" in run(CACHE["YOKE_NVCC"], "--version") else "13"
        self.pip("install", f"{wheel}[{'nvrtc12' if major == '12' else 'nvrtc'}]")
        self.assert_installed(has_cuda=True)
        self.assertEqual(self.use("python", "-c", FIND_NVRTC.replace("MAJOR", major)), "0\n")


main()
