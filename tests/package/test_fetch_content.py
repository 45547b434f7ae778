"""FetchContent from a git URL, into a project that must notice nothing but the library."""

import json
import re
import shlex
import shutil

from support import (
    CACHE,
    CMAKE,
    HAS_MPI,
    HERE,
    NVCC,
    SOURCE,
    Case,
    build,
    cache_of,
    main,
    run,
    without_nvcc,
)

# Our own settings, and what CMake's searches and its enabling of CUDA record.
OURS = re.compile(
    r"(?i)_*(yoke|fetchcontent|find_package|git|openmp|mpi|zlib|png|pkg|pc_|hwloc|cuda"
    r"|cmake_(cuda|have)_|cmake_number_of_makefiles)"
)


class Fetching(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        repository = cls.folder / "repository"
        for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=SOURCE).split("\0"):
            if (SOURCE / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(SOURCE / name, repository / name)
        for words in (
            "init -b main",
            "add .",
            "-c user.name=test -c user.email= commit --no-gpg-sign -m test",
        ):
            run("git", *words.split(), cwd=repository)
        cls.url = f"-DURL={repository.as_uri()}"
        shutil.copytree(HERE / "fetching", cls.folder / "project")
        shutil.copy(HERE / "consumer/plain.c", cls.folder / "project")

    def configure(self, name, *settings, **options):
        folder = self.folder / name
        words = ["-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *settings]
        run(CMAKE, "-S", self.folder / "project", "-B", folder, *words, **options)
        return folder

    def flags(self, folder, source):
        entries = json.loads((folder / "compile_commands.json").read_text())
        return shlex.split(next(entry for entry in entries if entry["file"].endswith(source))["command"])

    def assert_nothing_leaks(self, folder, *settings):
        alone = self.configure(f"{folder.name}-alone", *settings)
        header_path = f"-I{folder}/_deps/yoke-src/include"
        self.assertCountEqual(self.flags(folder, "plain.c"), [*self.flags(alone, "plain.c"), header_path])
        before = {name: text.replace(str(alone), str(folder)) for name, text in cache_of(alone).items()}
        changed = {name for name, _ in before.items() ^ cache_of(folder).items()}
        self.assertEqual([name for name in changed - {"URL"} if not OURS.match(name)], [])
        self.assertIn("Total Tests: 0", run(CACHE["CMAKE_CTEST_COMMAND"], "-N", cwd=folder))
        targets = run(CMAKE, "--build", folder, "--target", "help")
        self.assertNotRegex(targets, r"(?m)^(test_|bench_|example|demo|package|yoke_manual)")
        self.assertEqual(list(folder.rglob("CPack*Config.cmake")), [])

    def assert_builds_and_runs(self, folder, **options):
        build(folder, **options)
        self.assertIn("1 ranks, sum 45", run(folder / "plain"))
        prefix = self.folder / f"{folder.name}-prefix"
        run(CMAKE, "--install", folder, "--prefix", prefix)
        self.assertEqual([path.name for path in prefix.rglob("*")], ["bin", "plain"])

    def test_without_cuda(self):
        env = without_nvcc(self.folder)
        folder = self.configure("cpu", self.url, "-DYOKE_CUDA=OFF", env=env)
        self.assert_nothing_leaks(folder)
        self.assertIn("-O3", self.flags(folder, "src/stencil/cpu.c"))
        # The user's own choice holds, and builds sooner.
        self.configure("cpu", "-DCMAKE_C_FLAGS=-O0", env=env)
        self.assertNotIn("-O3", self.flags(folder, "src/stencil/cpu.c"))
        self.assert_builds_and_runs(folder, env=env)
        if HAS_MPI:
            self.assertIn("2 ranks", run(CACHE["MPIEXEC_EXECUTABLE"], "-n", "2", folder / "plain"))

    def test_with_cuda(self):
        def targets(source):
            return set(re.findall(r"compute_\d+", " ".join(self.flags(folder, source))))

        settings = ["-DCMAKE_C_FLAGS=-O0", "-DYOKE_MPI=OFF"]
        folder = self.configure("cuda", self.url, *settings, env={"CUDAARCHS": None})
        self.assert_nothing_leaks(folder, *settings)
        chosen = targets("kernels/array/fill.cu")

        # A project that enables CUDA afterwards gets nvcc's default, and yoke keeps its own choice.
        self.configure("cuda", "-DOWN_KERNEL=ON", env={"CUDAARCHS": None})
        default = run(NVCC, "--dryrun", "-c", "own.cu", cwd=folder)
        self.assertEqual(targets("own.cu"), set(re.findall(r"compute_\d+", default)))
        self.assertEqual(targets("kernels/array/fill.cu"), chosen)
        self.assertNotRegex(" ".join(self.flags(folder, "own.cu")), "-Wall|fmad")

        self.configure("cuda", "-DOWN_KERNEL=OFF", "-DCMAKE_CUDA_ARCHITECTURES=89-virtual")
        self.assertEqual(targets("kernels/array/fill.cu"), {"compute_89"})
        self.assert_builds_and_runs(folder)


main()
