"""Each kind of file gets to the devices and back. The readers' own cases run on the CPU alone."""

import struct
import subprocess

from support import DEVICE, THREE, Case, main
from test_array_files import TABLE, npy
from test_graph_files import BANNER, DEPTHS, EDGES, PATH_DEPTHS, TOWN_DEPTHS, TOWNS, rows

COPY = "--preset box --steps 0"
SMALL = ((2, 3), [1, 2, 3, 4, 5, 6])
GRAPHS = [
    (rows("{a},{b}"), "--directed --source 1", DEPTHS),
    (npy("<i8", (4, 2), struct.pack("<8q", *sum(EDGES, ()))), "--directed --source 1", DEPTHS),
    (rows("{a},{b}", TOWNS), "--directed --source Zürich", TOWN_DEPTHS),
    (BANNER + "4 4 2\n1 2\n2 4\n", "--source 1", PATH_DEPTHS),
    ("p sp 4 2\na 1 2 7\na 2 4 0\n", "--source 1", PATH_DEPTHS),
    ("4 2\n2\n1 4\n\n2\n", "--source 1", PATH_DEPTHS),
    (BANNER + "2 2 0\n", "--source 2", "vertex,depth,parent\n1,-1,-1\n2,0,2\n"),
    (f"7 {2**63 - 1}\n", "--source 7", f"vertex,depth,parent\n7,0,7\n{2**63 - 1},1,7\n"),
]
ARRAYS = [
    ("0.5,-2,1500.125\n1,0.25,3\n", TABLE),
    (npy("<f4", (2, 3), struct.pack("<6f", *SMALL[1])), SMALL),
    (npy("<f2", (2, 3), struct.pack("<6e", *SMALL[1])), SMALL),
    (npy(">i2", (2, 3), struct.pack(">6h", 1, 4, 2, 5, 3, 6), fortran=True), SMALL),
]


def on_one_and_three(tasks, extension):
    """Task I writes I.1 and I.3, with the extension."""
    teams = {1: DEVICE, 3: THREE}
    return [f"{x} --devices {teams[n]} -o {i}.{n}.{extension}" for n in teams for i, x in enumerate(tasks)]


class FilesOnDevices(Case):
    def test_graphs(self):
        for i, (content, _, _) in enumerate(GRAPHS):
            self.write(f"in{i}", content)
        tasks = [f"bfs in{i} {flags}" for i, (_, flags, _) in enumerate(GRAPHS)]
        self.batch(on_one_and_three([*tasks, "bfs --generate grid:300x300 --source 0"], "csv"))
        for n in (1, 3):
            *tables, grid = [(self.folder / f"{i}.{n}.csv").read_text("utf-8") for i in range(len(tasks) + 1)]
            self.assertEqual(tables, [expected for _, _, expected in GRAPHS])
            found = [line.rsplit(",", 1)[0] for line in grid.splitlines()[1:]]
            self.assertTrue(found == [f"{v},{v // 300 + v % 300}" for v in range(90000)])

    def test_arrays(self):
        for i, (content, _) in enumerate(ARRAYS):
            self.write(f"in{i}", content)
        large = ((300, 1000), list(range(300000)))
        self.write_npy("large.npy", *large)
        lines = on_one_and_three([f"stencil in{i} {COPY}" for i in range(len(ARRAYS))], "npy")
        with subprocess.Popen(["cat", "large.npy"], cwd=self.folder, stdout=subprocess.PIPE) as writer:
            self.batch([*lines, f"stencil - {COPY} --devices {THREE} -o piped.npy"], stdin=writer.stdout)
        for n in (1, 3):
            for i, (_, expected) in enumerate(ARRAYS):
                self.assertEqual(self.read_npy(f"{i}.{n}.npy"), expected)
        self.assertTrue(self.read_npy("piped.npy") == large)


main()
