"""Arrays of CuPy, torch and JAX. Each takes seconds to import, so it has one test. ctest: cpu=1 gpu=3"""

import gc
import os
import tracemalloc
import warnings
from functools import partial

from packaged import Case, needs, noise, np, yoke
from support import DEVICE, ON_GPU, THREE, cpu_only, main

HEAT = {"preset": "heat", "steps": 3}
EDGES = np.int32([[5, 7], [7, 9], [9, 20], [1, 2]])


class Stranger:
    """Of a library that yoke does not know, from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class Libraries(Case):
    def assert_like(self, fetch, found, given, expected):
        self.assertIs(type(found), type(given))
        self.assertEqual(found.__dlpack_device__(), given.__dlpack_device__())
        np.testing.assert_array_equal(fetch(found), expected)

    def exercise(self, make, fetch):
        """`make` turns a NumPy array into the library's, and `fetch` back."""
        assert_like = partial(self.assert_like, fetch)
        u = make(noise(40, 36))
        for given in (u, u.T, u[::2, 1::3], u[1:], u.reshape(-1)[1:], u > 0.5):
            before = fetch(given)
            for options in ({}, {"devices": THREE, "boundary": "wrap"}, {"devices": f"cpu,{DEVICE}"}):
                expected = yoke.stencil(before, forcing=before, **{**HEAT, **options, "devices": "cpu"})
                assert_like(yoke.stencil(given, forcing=given, **HEAT, **options), given, expected)
            self.assert_same(fetch(given), before)
        expected = yoke.stencil(noise(40, 36), weights=np.eye(3), steps=2, devices="cpu")
        assert_like(yoke.stencil(u, weights=make(np.eye(3, dtype="f4")), steps=2), u, expected)
        self.assert_same(yoke.stencil(Stranger(u), weights=np.eye(3), steps=2)[:], expected)
        self.assert_same(yoke.stencil(noise(40, 36), weights=Stranger(np.eye(3)), steps=2), expected)
        self.assert_same(yoke.evolve("u' = 2*u", {"u": Stranger(u)}, steps=1)["u"][:], 2 * noise(40, 36))

        with yoke.Team(DEVICE) as team:
            values = {"u": u, "mask": noise(40, 36) > 2, "k": make(np.float32(2))}
            fields = yoke.evolve("u' = k*u + mask; v' = u", values, steps=1, devices=team)
        gc.collect()
        assert_like(fields["u"], u, 2 * noise(40, 36))
        assert_like(fields["v"], u, noise(40, 36))
        if ON_GPU:
            self.assert_refused("team's GPUs", yoke.stencil, u, devices="cpu", **HEAT)
        self.exercise_graphs(make, fetch)

    def exercise_graphs(self, make, fetch):
        assert_like, edges = partial(self.assert_like, fetch), make(EDGES)
        for devices in (None, THREE):
            graph = yoke.Graph(edges, True, devices=devices)
            assert_like(graph.vertices, edges, [1, 2, 5, 7, 9, 20])
            search = graph.bfs(graph.vertices[4], target=5, reverse=True)
            assert_like(search.depths, edges, [-1, -1, 2, 1, 0, -1])
            assert_like(search.parents, edges, [-1, -1, 7, 9, 9, -1])
            self.assertEqual((search.source, search.path), (9, [9, 7, 5]))
            assert_like(graph.components(verify=True), edges, [1, 1, 5, 5, 5, 5])
            assert_like(graph.distances([9, 1]), edges, [[-1, -1, -1, -1, 0, 1], [0, 1, -1, -1, -1, -1]])
            assert_like(graph.closeness([9, 5])["vertex"], edges, [5, 9])
        for absent in (6, 21, 2**32 + 5):
            self.assert_refused(f"no vertex {absent}", graph.bfs, [5, absent])
        assert_like(yoke.Graph(edges.T, vertices=21).components()[:3], edges, [0, 1, 1])
        self.assert_same(yoke.Graph(Stranger(edges), vertices=21).components()[:3], [0, 1, 1])
        self.assert_refused("edge 2 is", yoke.Graph, edges, vertices=20)
        self.assert_refused("negative", yoke.Graph, make(-EDGES))

    def expect_no_host_copy(self, make, vertices=1 << 20):
        """Python's own memory, with NumPy's, would show one. tests/graph/test_on_device.c watches C."""
        edges = make(np.arange(vertices, dtype="i4").reshape(-1, 2) * 3)
        for is_watched in (False, True):  # the first time, libraries load and compile
            if is_watched:
                tracemalloc.start()
                self.addCleanup(tracemalloc.stop)
            graph = yoke.Graph(edges)
            found = graph.vertices, graph.bfs(3).parents, graph.components(), graph.distances([0, 6])[1]
        self.assertLess(tracemalloc.get_traced_memory()[1], vertices)
        self.assertEqual(
            [each[:4].tolist() for each in found],
            [[0, 3, 6, 9], [3, 3, -1, -1], [0, 0, 6, 6], [-1, -1, 0, 1]],
        )
        tracemalloc.stop()

    def expect_waiting(self, u, write_late, fetch):
        """`write_late(value)` keeps the current stream busy for a while, and then fills `u`."""
        wrapped = yoke.Array(u, copy=False)
        for value, read in enumerate(
            [
                lambda: fetch(yoke.stencil(u, **HEAT)).max(),
                lambda: fetch(yoke.stencil(u.T, devices=THREE, **HEAT)).max(),
                lambda: yoke.Array(u).max(),
                wrapped.max,
            ]
        ):
            read()  # a first call allocates, and so would wait by chance
            write_late(value + 1)
            self.assertEqual(read(), value + 1)

    @cpu_only
    def test_numpy(self):
        self.exercise(np.asarray, np.array)

    @needs("cupy")
    def test_cupy(self):
        if not ON_GPU:
            self.skipTest("needs a GPU")
        import cupy
        from cupyx.scipy import sparse

        self.exercise(cupy.asarray, cupy.asnumpy)
        self.expect_no_host_copy(cupy.asarray)
        ring = sparse.csr_matrix(
            (cupy.ones(4), cupy.int32(1) + cupy.arange(4, dtype="i4") % 3, cupy.arange(5, dtype="i4"))
        )
        self.assertEqual(yoke.Graph(ring, True).bfs(0).depths.get().tolist(), [0, 1, 2, 3])

        dawdle = cupy.RawKernel(
            'extern "C" __global__ void f() { for (int i = 0; i < 200; i++) __nanosleep(500000); }', "f"
        )
        u = cupy.zeros((64, 64), "f4")
        with cupy.cuda.Stream(non_blocking=True):
            self.expect_waiting(u, lambda value: (dawdle((1,), (1,), ()), u.fill(value)), cupy.asnumpy)
            # A result's memory is not used again while a kernel still has to read it.
            result, expected = yoke.stencil(u, **HEAT), u.get()
            dawdle((1,), (1,), ())
            cupy.copyto(u, result)
            del result
            others = [yoke.fill((64, 64), -1) for _ in range(4)]
            self.assert_same(u.get(), expected)
        self.expect_error_after_fork(others[0])

    def expect_error_after_fork(self, array):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            try:
                for work in (array.sum, lambda: yoke.stencil(noise(4), **HEAT), lambda: yoke.Team("0,0")):
                    self.assert_refused("fork", work, error=yoke.DeviceError)
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(array.max(), -1)

    @needs("jax")
    def test_jax(self):
        os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", JAX_PLATFORMS="cuda" if ON_GPU else "cpu")
        import jax.numpy as jnp

        self.exercise(jnp.asarray, np.array)
        self.assert_refused("writable", yoke.Array, jnp.ones(3), copy=False)
        if not ON_GPU:
            chain = jnp.arange(70_000)
            found = yoke.Graph(jnp.stack([chain, chain + 1])).closeness(0)
            self.assertEqual(found["depth_sum"].tolist(), [70_000 * 70_001 // 2])

    @needs("torch")
    def test_torch(self):
        import torch

        place = "cuda" if ON_GPU else "cpu"
        self.exercise(
            lambda array: torch.tensor(array, device=place), lambda tensor: tensor.cpu().numpy().copy()
        )
        self.assert_refused("detach", yoke.stencil, torch.ones(4, requires_grad=True), **HEAT)
        self.assertEqual(yoke.stencil(torch.ones(4, dtype=torch.bfloat16), **HEAT).dtype, torch.float32)
        lazily_negated = torch.tensor([2j], device=place).conj().imag
        self.assertEqual(yoke.Array(lazily_negated).sum(), -2)
        if ON_GPU:
            self.assertEqual(yoke.stencil(torch.ones(4).pin_memory(), **HEAT).tolist(), [1] * 4)
            with torch.cuda.stream(torch.cuda.Stream()):
                u = torch.zeros(64, 64, device=place)
                self.expect_waiting(
                    u, lambda value: (torch.cuda._sleep(10**8), u.fill_(value)), torch.Tensor.cpu
                )


main()
