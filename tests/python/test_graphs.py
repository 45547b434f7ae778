"""yoke.Graph, from the host's kinds of data. ctest: cpu=1"""

from packaged import Case, needs, np, yoke
from support import THREE, main

EDGES = np.array([[10, 20], [20, 30], [30, 10**12], [7, 8], [20, 20], [10, 20]])
TOWNS = [("Ely", "Bath"), ("Bath", "Åre"), ("York", "Bath")]


class Graphs(Case):
    def assert_towns(self, graph):
        self.assertEqual(list(graph.vertices), ["Bath", "Ely", "York", "Åre"])
        search = graph.bfs("Ely", target="Åre")
        self.assertEqual((list(search.depths), search.path), ([1, 0, -1, 2], ["Ely", "Bath", "Åre"]))
        self.assertEqual((list(search.parents), search.source), (["Ely", "Ely", None, "Bath"], "Ely"))
        self.assertEqual(list(graph.components()), ["Bath"] * 4)
        self.assertEqual(list(graph.closeness(["York", "Ely"])["vertex"]), ["Ely", "York"])
        self.assert_refused("no vertex 'Hull'", graph.bfs, "Hull")
        self.assert_refused("no vertex", graph.bfs, "Ely", target=["Bath"])

    def test_arrays_keep_their_ids(self):
        for data in (
            EDGES,
            EDGES.T,
            np.asfortranarray(EDGES),
            EDGES.astype("u8"),
            EDGES.astype("f8"),
            EDGES.tolist(),
        ):
            graph = yoke.Graph(data, devices=THREE)
            self.assert_same(graph.vertices, [7, 8, 10, 20, 30, 10**12])
            self.assert_same(graph.bfs(30, verify=True).depths, [-1, -1, 2, 1, 0, 1])
        self.assertEqual((len(graph), graph.edge_count, graph.directed), (6, 4, False))
        self.assert_same(graph.components(), [7, 7, 10, 10, 10, 10])
        self.assert_same(yoke.Graph(np.int16([[2, 1]]), vertices=4).components(), [0, 1, 1, 3])
        self.assert_same(yoke.Graph([], vertices=2).bfs(1).depths, [-1, 0])

    def test_searches(self):
        with yoke.Graph(EDGES, directed=True) as graph:
            search = graph.bfs([7, 20], max_depth=1)
            self.assert_same(search.parents, [7, 7, -1, 20, 20, -1])
            self.assertEqual((search.reached, search.max_depth, list(search.level_sizes)), (4, 1, [2, 2]))
            self.assert_same(graph.bfs(np.int64(30), reverse=True).depths, [-1, -1, 2, 1, 0, -1])
            self.assertEqual(graph.bfs(10, target=30).path, [10, 20, 30])
            self.assertIsNone(graph.bfs(10, target=7).path)
            self.assert_same(
                graph.distances(np.array([30, 7])), np.int32([[-1] * 4 + [0, 1], [0, 1] + [-1] * 4])
            )
            self.assert_refused("no vertex 9|9 is not", graph.bfs, 9)
            self.assert_refused("empty", graph.bfs, [])
            self.assert_refused("whole number", graph.bfs, "10")
        self.assert_refused("closed", graph.bfs, 10)
        self.assertEqual(yoke.Graph.generate("grid:3x4").bfs(0).max_depth, 5)

    def test_names(self):
        self.write("towns.csv", "miles,from,to\n" + "".join(f"9,{a},{b}\n" for a, b in TOWNS))
        self.assert_towns(yoke.Graph(self.folder / "towns.csv", True, columns=("from", "to"), header=True))
        self.write("pair", "a,b\tc\n")
        with self.assertWarns(yoke.Notice):
            self.assertEqual(list(yoke.Graph(self.folder / "pair", separator="tab").vertices), ["a,b", "c"])
        self.assert_towns(yoke.Graph(TOWNS, directed=True))

    @needs("scipy")
    def test_sparse_matrices(self):
        from scipy import sparse
        from scipy.sparse import csgraph

        matrix = sparse.random(90, 90, 0.02, "csr", random_state=1)
        wide = sparse.csr_array(matrix)
        wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
        for directed in (False, True):
            expected = np.nan_to_num(
                csgraph.shortest_path(matrix, directed=directed, unweighted=True), posinf=-1
            )
            for given in (matrix, wide, matrix.tocsc(), matrix.tocoo(), matrix.tolil()):
                self.assert_same(yoke.Graph(given, directed).distances(), expected.astype("i4"))
        self.assertEqual(len(yoke.Graph(sparse.csr_matrix((3, 3)))), 3)
        self.assert_refused("square", yoke.Graph, matrix[1:])
        matrix.indices[5] = 90
        self.assert_refused(r"edge 5 is \(\d+, 90\)", yoke.Graph, matrix)

    @needs("pandas")
    def test_data_frames(self):
        import pandas

        frame = pandas.DataFrame(TOWNS, columns=["source", "target"])
        self.assert_towns(yoke.Graph(frame.astype("category"), True))
        self.assert_towns(yoke.Graph(frame.assign(miles=9).iloc[:, ::-1], True))
        frame = pandas.DataFrame({"weight": 1.5, "b": EDGES[:, 1], "a": EDGES[:, 0]}).astype({"a": "Int64"})
        self.assert_same(yoke.Graph(frame, True, columns=["a", "b"]).bfs(20).depths, [-1, -1, -1, 0, 1, 2])
        self.assert_refused("`columns` must name", yoke.Graph, frame)
        frame.loc[3, "a"] = None
        self.assert_refused("row 3 of the DataFrame lacks", yoke.Graph, frame, columns="a,b")

    @needs("networkx")
    def test_networkx_agrees(self):
        import networkx as nx

        self.assert_towns(yoke.Graph(nx.MultiDiGraph(TOWNS * 2)))
        mixed = nx.Graph([(1, "a"), ("a", (0, 1))])
        mixed.add_node(2.5)
        for theirs in (nx.grid_2d_graph(3, 4), nx.gnm_random_graph(40, 60, 1, directed=True), mixed):
            graph = yoke.Graph(theirs)
            source = graph.vertices[2]
            depths = {v: depth for v, depth in zip(graph.vertices, graph.bfs(source).depths) if depth >= 0}
            self.assertEqual(depths, nx.single_source_shortest_path_length(theirs, source))
            expected = nx.closeness_centrality(theirs)
            found = graph.closeness(reverse=True)["closeness"]
            np.testing.assert_allclose(found, [expected[v] for v in graph.vertices], 1e-12)
        self.assertEqual(yoke.Graph(nx.path_graph(3), directed=True).bfs(2).reached, 3)

    def test_bad_data(self):
        for words, data, options in [
            ("two columns", np.zeros((3, 3), int), {}),
            ("integers", [[0.5, 1]], {}),
            ("integers", np.float32([[2**25, 1]]), {}),
            ("edge 1 has a negative id", [[0, 1], [2, -1], [3, 4]], {}),
            (r"edge 0 is \(0, 4\)", [[0, 4]], {"vertices": 4}),
            ("1 to", np.zeros((0, 2), int), {}),
            ("go with a file", EDGES, {"header": True}),
        ]:
            self.assert_refused(words, yoke.Graph, data, **options)
        self.assert_refused("none.mtx", yoke.Graph, self.folder / "none.mtx", error=yoke.InputError)


main()
