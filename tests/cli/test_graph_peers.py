"""Closeness, components and paths against NetworkX and SciPy.

ctest: cpu=1 gpu=1
"""

import csv
import shlex

from support import DATA, DEVICE, THREE, Case, main, skip_all

try:
    import networkx as nx
    import numpy as np
    from scipy.io import mmread
    from scipy.sparse import coo_array, csgraph
except ImportError as missing:
    skip_all(str(missing))

SOURCES = 150


def read_metis(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("%")]
    count = int(lines[0].split()[0])
    ends = np.array([(v, int(w)) for v, line in enumerate(lines[1 : count + 1], 1) for w in line.split()])
    return np.arange(1, count + 1), ends - 1


def read_public(path):
    """The ids, and the edges as positions among them."""
    if path.suffix == ".mtx":
        matrix = mmread(path, spmatrix=False)
        return np.arange(1, matrix.shape[0] + 1), np.column_stack([matrix.row, matrix.col])
    if path.suffix == ".graph":
        return read_metis(path)
    ids, ends = np.unique(
        np.loadtxt(path, dtype=np.int64, comments=("#", "%"), usecols=(0, 1)), return_inverse=True
    )
    return ids, ends.reshape(-1, 2)


class Peers(Case):
    def rows(self, name):
        with open(self.folder / name, encoding="utf-8") as table:
            return list(csv.DictReader(table))

    def run_on_one_and_three(self, lines):
        """Each line's table is NUMBER.csv. The devices must not change a byte of it."""
        reports = self.batch(
            [f"{line} -o {i}.csv --devices {DEVICE}" for i, line in enumerate(lines)]
            + [f"{line} -o {i}.three.csv --devices {THREE}" for i, line in enumerate(lines)]
        )
        for i, line in enumerate(lines):
            if not line.startswith("bfs"):
                self.assertEqual(self.rows(f"{i}.csv"), self.rows(f"{i}.three.csv"), line)
        return reports

    def expect_closeness(self, rows, graph):
        # NetworkX measures the distances towards a vertex.
        closeness, harmonic = (
            nx.closeness_centrality(graph.reverse()),
            nx.harmonic_centrality(graph.reverse()),
        )
        self.assertEqual([row["vertex"] for row in rows], sorted(graph))
        for row in rows:
            self.assertAlmostEqual(float(row["closeness"]), closeness[row["vertex"]], places=14)
            self.assertAlmostEqual(float(row["harmonic"]), harmonic[row["vertex"]], places=10)

    def test_names_against_networkx(self):
        graph = nx.relabel_nodes(nx.gnm_random_graph(260, 390, seed=1, directed=True), "tōwn, {}".format)
        graph.remove_nodes_from(list(nx.isolates(graph)))
        self.write("towns.csv", "from,to\n" + "".join(f'"{a}","{b}"\n' for a, b in graph.edges))
        source = max(graph, key=lambda v: len(nx.descendants(graph, v)))
        depths = nx.single_source_shortest_path_length(graph, source)
        target = max(depths, key=depths.get)
        reports = self.run_on_one_and_three(
            [
                "closeness towns.csv --directed",
                "closeness towns.csv --directed --reverse",
                "closeness towns.csv",
                "components towns.csv --directed",
                f"bfs towns.csv --directed --reverse --source '{target}' --target '{source}'",
            ]
        )
        for i, searched in enumerate([graph, graph.reverse(), graph.to_undirected().to_directed()]):
            self.expect_closeness(self.rows(f"{i}.csv"), searched)
        pieces = list(nx.weakly_connected_components(graph))
        self.assertEqual(
            {row["vertex"]: row["component"] for row in self.rows("3.csv")},
            {vertex: min(piece) for piece in pieces for vertex in piece},
        )
        self.assertEqual(
            (reports[3]["components"], reports[3]["largest"]), (len(pieces), max(map(len, pieces)))
        )
        for report in reports[4::5]:
            path = report["path"][::-1]
            self.assertEqual((path[0], path[-1], len(path) - 1), (source, target, depths[target]))
            self.assertTrue(nx.is_path(graph, path))

    def expect_public(self, number, name, is_directed):
        ids, ends = read_public(DATA / "graphs" / name)
        matrix = coo_array((np.ones(len(ends)), ends.T), shape=(len(ids),) * 2).tocsr()
        rows = self.rows(f"{2 * number}.csv")
        sources = np.searchsorted(ids, [int(row["vertex"]) for row in rows])
        depths = csgraph.dijkstra(matrix, is_directed, sources, unweighted=True)
        reached = np.isfinite(depths).sum(1)
        depths[np.isinf(depths)] = 0
        for column, right in {
            "reached": reached,
            "eccentricity": depths.max(1),
            "depth_sum": depths.sum(1),
        }.items():
            self.assertEqual([int(row[column]) for row in rows], right.tolist(), (name, column))
        harmonic = np.divide(1, depths, where=depths > 0, out=np.zeros_like(depths)).sum(1)
        np.testing.assert_allclose([float(row["harmonic"]) for row in rows], harmonic, rtol=1e-12)
        labels = csgraph.connected_components(matrix, directed=False)[1]
        least = ids[np.unique(labels, return_index=True)[1]][labels]
        self.assertEqual(
            [int(row["component"]) for row in self.rows(f"{2 * number + 1}.csv")], least.tolist(), name
        )

    def test_public_graphs_against_scipy(self):
        if DATA is None:
            self.skipTest("YOKE_DATA_DIR is not set")
        graphs = {"wiki-Vote.txt": True, "cora.cites": True, "bips98_606.mtx": True, "as20graph.txt": False}
        graphs |= {"hep-th.graph": False, "jagmesh7.mtx": False, "zenios.mtx": False}
        lines = []
        for name, is_directed in graphs.items():
            graph = shlex.quote(str(DATA / "graphs" / name)) + (
                " --directed" if is_directed else " --undirected"
            )
            lines += [f"closeness {graph} --random-sources {SOURCES}", f"components {graph}"]
        self.run_on_one_and_three(lines)
        for number, (name, is_directed) in enumerate(graphs.items()):
            self.expect_public(number, name, is_directed)


main()
