"""Which nvcc the build asks for the architectures that it knows."""

from support import CC, CMAKE, SOURCE, Case, cache_of, main, run


class Toolkit(Case):
    def test_cudacxx_is_asked_before_any_other_nvcc(self):
        nvcc = self.folder / "nvcc"
        nvcc.write_text('#!/bin/sh\n[ "$1" = --list-gpu-arch ] && echo compute_100\n')
        nvcc.chmod(0o755)
        folder = self.folder / "build"
        # It compiles nothing, so configuring fails, but only after the choice.
        env = {"CUDACXX": f"{nvcc} -lineinfo", "CUDAARCHS": None, "CC": CC}
        run(CMAKE, "-S", SOURCE, "-B", folder, env=env, fails=True)
        self.assertEqual(cache_of(folder)["CMAKE_CUDA_ARCHITECTURES"], "100")


main()
