"""Graph files as people save them, and broken ones."""

# ctest: cpu=3

import csv
import gzip
import importlib.util
import json
import resource
import shutil
import subprocess
import sys
import unittest

from support import YOKE, Case, main

# 1 -> 2 -> 3 -> 1200, and 7 -> 8 apart. Directed, so that swapped columns show.
EDGES = [(1, 2), (2, 3), (3, 1200), (7, 8)]
DEPTHS = "vertex,depth,parent\n1,0,1\n2,1,1\n3,2,2\n7,-1,-1\n8,-1,-1\n1200,3,3\n"
TOWNS = [("Zürich", "Genève"), ("Genève", "Le Locle"), ("Chur", "Davos")]
TOWN_DEPTHS = (
    "vertex,depth,parent\nChur,-1,-1\nDavos,-1,-1\nGenève,1,Zürich\nLe Locle,2,Genève\nZürich,0,Zürich\n"
)
BANNER = "%%MatrixMarket matrix coordinate pattern general\n"
# 1 - 2 - 4, and 3 alone
PATH_DEPTHS = "vertex,depth,parent\n1,0,1\n2,1,1\n3,-1,-1\n4,2,2\n"


def rows(pattern, edges=EDGES):
    return "".join(pattern.format(a=a, b=b, i=i, n=i + 1) + "\n" for i, (a, b) in enumerate(edges))


class GraphCase(Case):
    def depths(self, content, flags="", name="graph"):
        self.write(name, content)
        self.notices = self.run_yoke("bfs", name, flags, "-o out.csv").stderr
        return (self.folder / "out.csv").read_text(encoding="utf-8")

    def all_give(self, expected, flags, contents):
        for content in contents:
            with self.subTest(content=content):
                self.assertEqual(self.depths(content, flags), expected)

    def all_refused(self, cases, name="g"):
        for content, *phrases in cases:
            with self.subTest(content=content[:200]):
                self.write(name, content)
                self.refused(f"bfs {name}", *phrases)

    def skip_without(self, package, content):
        self.write("probe", content)
        done = subprocess.run([YOKE, "bfs", str(self.folder / "probe")], capture_output=True, check=False)
        if package.encode() in done.stderr:
            self.skipTest(f"built without {package}")


class EdgeLists(GraphCase):
    def test_encodings_and_line_ends(self):
        text = "source,target\n" + rows("{a},{b}")
        forms = [text, text[:-1], text + "\x1a", text.replace("\n", "\n\n")]
        forms += [text.replace("\n", ending) for ending in ("\r\n", "\r", "\r\r\n")]
        forms += [text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")]
        self.all_give(DEPTHS, "--directed --source 1", forms)

    def test_separators_numbers_and_extra_columns(self):
        patterns = ["{a} {b}", "  {a}   {b}  ", "{a}\t{b}", "{a};{b}", "{a}|{b}", "{a} , {b},", '"{a}","{b}"']
        patterns += [
            "{a}.0,{b}.0",
            "{a:.18e} {b:.18e}",
            "{a},0;{b},0",
            "+{a} 00{b}",
            "{a}\xa0,{b}",
            ",{a},{b}",
        ]
        patterns += [
            "{a} {b} 0,5",
            "{a};{b};0,5",
            "{a},{b},x;y",
            "{a} {b} {{'w': 1, 'c': 'a b'}}",
            "{a} -> {b}",
        ]
        patterns += ["{a} {b} # one, two", '{a},{b},"a, b"', "{a}\t\t{b}"]
        forms = [rows(pattern) for pattern in patterns]
        forms += [
            "1\t2\n2 3\n3\t1200\n7\t8\n",
            "1\t\t2\n2\t\t3\n3\t1200\n7\t\t8\n",
            "1 2\n2 3\n3 1.2e+03\n7 8",
        ]
        self.all_give(DEPTHS, "--directed --source 1", forms)

    def test_headers_titles_and_index_columns(self):
        forms = [
            "Roads, 2024,\n,,\n\nFROM,TO,KM\n" + rows("{a},{b},9") + ",,\n",
            "Roads of the north\nu v\n" + rows("{a} {b}"),
            "sep=;\nsrc;dst\n" + rows("{a};{b}"),
            ",source,target\n" + rows("{i},{a},{b}"),
            "\tsource\ttarget\n" + rows("{i}\t{a}\t{b}"),
            ",0,1\n" + rows("{i},{a},{b}"),
            "Unnamed: 0,left,right\n" + rows("{i},{a},{b}"),
            "id,left,right\n" + rows("{n},{a},{b}"),
            '"from" "to"\n' + rows('"{n}" {a} {b}'),
            "weight,Target,Source\n" + rows("5,{b},{a}"),
            "start_time,end_time,to_station,from_station\n" + rows("8,9,{b},{a}"),
            "source,from,to\n" + rows("9,{a},{b}"),
            "node_2,node_1\n" + rows("{b},{a}"),
            "# ToNodeId\tFromNodeId\n" + rows("{b}\t{a}"),
            "Target Node  Source Node\n" + rows("{b} {a}"),
        ]
        self.all_give(DEPTHS, "--directed --source 1", forms)

    def test_flags_settle_the_layout(self):
        for content, flags in [
            (rows("{i} {a} {b}"), "--columns 2,3"),
            ("x,Y,z\n" + rows("{b},9,{a}"), "--columns Z,x"),
            ("0,1\n" + rows("{a},{b}"), "--header"),
            (rows("{a}:{b}"), "--separator :"),
            ("1 2 5 6\n2 3\n3 1200 1\n7 8\n", "--format edges"),
        ]:
            self.assertEqual(self.depths(content, f"--directed --source 1 {flags}"), DEPTHS, flags)
        for flags in ("--columns 1", "--columns 0,1", "--columns 1,1", "--columns a,b", "--format gml"):
            self.refused(f"bfs graph {flags}", flags.split()[0])
        self.refused("bfs graph --separator x", "--separator")
        self.refused("bfs --generate kron:3 --names", "--names")

    def test_what_was_assumed_is_said(self):
        for content, phrase in [
            ("left right\n1 2\n", "graph:1: took this line as a header; --no-header"),
            ("Bern,Thun\nThun,Spiez\n", "--header makes it a header"),
            (rows("{i},{a},{b}"), "looks like row numbers; --columns"),
            ("4 3\n1 2\n2 3\n3 4\n", "numbers of vertices and edges; --header"),
            ("# Nodes: 3 Edges: 2\n1 2\n", "announces 2 edges, but the file holds 1"),
        ]:
            self.depths(content)
            self.assertIn(phrase, self.notices)
        self.depths("source,target,weight\n1,2,3\n")
        self.assertEqual(self.notices, "")

    def test_the_direction_follows_the_comments(self):
        for comment, directed in [
            ("# Directed graph: a.txt", True),
            ("# Undirected graph: a.txt", False),
            ("# directed: false", False),
            ("% asym unweighted", True),
            ("% sym unweighted", False),
            ("# nothing", False),
        ]:
            self.assertEqual(self.report("bfs -", input=f"{comment}\n1 2\n")["directed"], directed, comment)

    def test_sparse_ids_cost_no_memory(self):
        ids = [400_000_000 + 7 * i for i in range(6)] + [2**63 - 1]
        text = rows("{a} {b}", zip(ids, ids[1:]))
        report = self.report("bfs - --source", str(ids[-1]), input=text)
        self.assertEqual((report["vertices"], report["max_depth"], report["sources"]), (7, 6, ids[-1:]))

    def test_a_bad_line_is_never_skipped(self):
        self.all_refused(
            [
                ("1 2\n2 x\n3 4\n", "g:2:", "'x'", "--names"),
                ("1,2\n2,3\nTotal,5\n", "g:3:", "'Total'"),
                ("#DIV/0!,2\n2,3\n3,4\n", "g:1:", "#DIV/0!"),
                ("1,2\r\n\r\n,3\r\n", "g:3:", "source is missing"),
                ("1 2\r3\r", "g:2:", "target is missing"),
                ("1 2\n-1 2\n", "g:2:", "'-1'"),
                ("1 2.5\n", "g:1:", "'2.5'"),
                ("1 9223372036854775808\n", "g:1:", "2^63 - 1"),
                ("1 18446744073709551617\n", "g:1:", "2^63 - 1"),
                ("1,1.23457E+15\n", "rounded"),
                ("1;2.000\n", "thousands"),
                ("1,234\t5\n", "thousands"),
                ("from,to\n1,2\n1,200,3\n", "g:3:", "3 columns"),
                ('1,2,"open\n3,4,"shut"\n', "g:1:", "quote"),
                ('1,2,"a\nb"\n3,4,"open\n5,6,c\n', "g:3:", "quote"),
                ("7 8 9 10\n8 7\n", "g:2:", "--format edges"),
                ("New York Boston\nBoston Salem\n", "g:2:", "columns"),
                ("from,to\na,b\nfrom,to\n", "g:3:", "repeats the header"),
                ("Roads,draft\nfrom,to\na,b\n", "g:2:", "--header"),
                ("a,b\n#c,d\n", "g:2:", "--names"),
                ("a," + "b" * 5000, "g:1:", "4096"),
                ("1 2\n" + "a," * 2**20, "g:2:", "1 MiB"),
                ("NA,NA\n1,2\n2,3\n", "g:1:", "'NA'"),
                ("a,b,x;y\n", "--separator"),
                ("a,\tb\n", "--separator"),
                ("sp|P1|A sp|P2|B\n", "--separator"),
                ("1: 2 3\n2: 3 4\n", "--separator"),
                ("from to\n1 5 6\n2 6 7\n", "--columns 2,3"),
            ]
        )

    def test_other_things_are_not_taken_for_edge_lists(self):
        self.all_refused(
            [
                ("0 1 0\n1 0 1\n0 1 0\n", "adjacency matrix"),
                ("0 1 2 3 4\n1 2 3 4 5\n", "along the lines"),
                ("% bip unweighted\n1 1\n", "bipartite"),
                ("digraph G {\na -> b\n}\n", "Graphviz"),
                ("graph [\nnode [\n", "GML"),
                ("*Vertices 2\n1 a\n", "Pajek"),
                ('<?xml version="1.0"?>\n', "XML"),
                ("[[1, 2],\n [2, 3]]\n", "JSON"),
                (b"PK\3\4....", "zip"),
                (b"\xfd7zXZ\0", "xzcat"),
                (b"\x7fELF\2\1\1\0\0", "neither text"),
            ]
        )

    def test_a_file_without_edges_is_refused(self):
        self.all_refused([(text, "no edges") for text in ("", "\n\n", "# only this\n", "source,target\n")])
        self.refused("bfs missing.txt", "missing.txt: cannot be read")
        self.refused("bfs .", "cannot be read")


class Names(GraphCase):
    def test_names_come_back_as_written(self):
        text = rows("{a},{b}", TOWNS)
        forms = [text, text.encode("cp1252"), text.encode("utf-16"), "Source,Target\n" + text]
        forms += ["Towns\n\nnode1,node2\n" + text, "x;y;km\n" + rows("{a};{b};1,5", TOWNS)]
        forms += [rows(pattern, TOWNS) for pattern in ("{a}\t{b}", '"{a}" "{b}"', " {a} , {b} ")]
        self.all_give(TOWN_DEPTHS, "--directed --source Zürich", forms)

    def test_names_that_resemble_something_else(self):
        for content, flags, vertices in [
            ("node1,node2\nnode2,node3\n", "", 3),
            ("a b\nb c\n", "", 3),
            ("from,to\nto,x\n", "--no-header", 3),
            ("x,y\na,b\n", "--header", 2),
            ("007,7\n7,7.0\n", "--names", 3),
            ("#a,#b\n# a note\n#b,c\n", "--names", 3),
            ("10.0.0.1 10.0.0.2\n", "", 2),
            ("Doe, A;Roe, B\n", "--separator ;", 2),
            ("a;b;0,5\n", "", 2),
            ("1,ann\n2,ann\n", "", 3),
        ]:
            self.assertEqual(self.report("bfs -", flags, input=content)["vertices"], vertices, content)

    def test_names_are_safe_in_csv_json_and_file_names(self):
        self.write("g.csv", 'from,to\n"Doe, ""J""",=1+1\n=1+1,../a\\b\n')
        self.write("sources.txt", '# both\r\nDoe, "J"\r\n../a\\b\r\n')
        lines = self.run_yoke("bfs g.csv --each-source sources.txt --json -o o.csv").stdout.splitlines()
        self.assertEqual([json.loads(line)["sources"] for line in lines], [['Doe, "J"'], ["../a\\b"]])
        with open(self.folder / "o...%2Fa\\b.csv", newline="") as file:
            expected = [["../a\\b", "0", "../a\\b"], ["'=1+1", "1", "../a\\b"], ['Doe, "J"', "2", "'=1+1"]]
            self.assertEqual(list(csv.reader(file))[1:], expected)

    def test_sources_by_name(self):
        self.write("g.csv", rows("{a},{b}", TOWNS))
        self.assertEqual(self.report("bfs g.csv --source Chur,Zürich")["sources"], ["Chur", "Zürich"])
        self.assertIn("from Genève (highest", self.run_yoke("bfs g.csv").stdout)
        self.refused("bfs g.csv --source 0", "--source", "no vertex '0'", "such as 'Chur'")
        self.refused("bfs g.csv -o out.npy", "-o", "write a .csv")
        self.refused("bfs g.csv --each-source -", "-:2:", "'Bern'", input="Chur\nBern\n")

    @unittest.skipUnless(importlib.util.find_spec("pandas"), "pandas is not installed")
    def test_pandas_files_go_in_and_come_out(self):
        import pandas

        for edges, source, expected in ((EDGES, "1", DEPTHS), (TOWNS, "Zürich", TOWN_DEPTHS)):
            for names in (None, ["source", "target"]):
                text = pandas.DataFrame(edges, columns=names).to_csv()
                self.assertEqual(self.depths(text, f"--directed --source {source}"), expected)
            table = pandas.read_csv(self.folder / "out.csv", index_col="vertex")
            self.assertEqual(table.loc[edges[0][1]].tolist(), [1, edges[0][0]])


class CountedFormats(GraphCase):
    def test_matrix_market(self):
        forms = [
            BANNER + "4 4 2\n1 2\n2 4\n",
            "\n%MATRIXMARKET Matrix Coordinate REAL General\r\n"
            "# note\r\n\r\n  4 4 2\r\n 1 2 0\r\n\r\n2.0 4 -1D3",
        ]
        for field, value in (("pattern", ""), ("integer", "0"), ("real", "nan"), ("complex", "1 -2")):
            for symmetry in ("symmetric", "skew-symmetric", "hermitian"):
                forms += [
                    f"%%MatrixMarket matrix coordinate {field} {symmetry}\n4 4 2\n2 1 {value}\n4 2 {value}\n"
                ]
        self.all_give(PATH_DEPTHS, "--source 1", forms)
        self.assertEqual(self.report("bfs - --source 3", input=forms[0])["reached"], 1)
        self.assertEqual(self.report("bfs - --source 4", input=forms[0])["reached"], 1)
        self.assertEqual(self.report("bfs -", input=BANNER + "3 3 0\n")["vertices"], 3)
        self.refused("bfs - --source 5", "no vertex 5", input=forms[0])
        self.refused("bfs - --columns 2,1", "edge lists", input=forms[0])

    def test_dimacs(self):
        forms = [
            "c x\np sp 4 2\na 1 2 7\nc y\na 2 4 0\n",
            "P EDGE 4 2\nn 1 9\nE 2 1\nE 4 2",
            "p tw 4 2\n2 1\n4 2\n",
        ]
        self.all_give(PATH_DEPTHS, "--source 1", forms)
        self.assertEqual(
            [self.report("bfs -", input=form)["directed"] for form in forms], [True, False, False]
        )

    def test_metis_in_every_fmt(self):
        forms = ["% note\n4 2\n2\n% note\n1 4\n\n2\n\n\n", "4 2 0\r\n2\r\n1 4\r\n\r\n2"]
        for fmt in range(8):
            lead = "9 " * (fmt >> 2) + "3 1 " * (fmt >> 1 & 1)
            lines = [
                lead + "".join(f"{v} " + "3 " * (fmt & 1) for v in row) for row in ([2], [1, 4], [], [2])
            ]
            forms.append(f"4 2 {fmt:03b} {'2' if fmt & 2 else ''}\n" + "\n".join(lines) + "\n")
        self.all_give(PATH_DEPTHS, "--source 1", forms)
        self.assertEqual(self.report("bfs -", input="3 1\n2\n1\n")["vertices"], 3)

    def test_a_file_that_is_both_metis_and_an_edge_list(self):
        triangle = "3 3\n2 3\n1 3\n1 2\n"
        self.refused("bfs -", "--format metis or --format edges", input=triangle)
        self.assertEqual(self.report("bfs - --format edges", input=triangle)["input_edges"], 4)
        self.write("t.GRAPH", triangle)
        self.assertEqual(self.report("bfs t.GRAPH")["input_edges"], 6)

    def test_broken_matrix_market_and_dimacs(self):
        real = BANNER.replace("pattern", "real")
        self.all_refused(
            [
                (BANNER + "3 3 2\n1 2\n0 1\n", "g:4:", "is 0", "1 to 3"),
                (BANNER + "3 3 1\n1 4\n", "g:3:", "is 4"),
                (BANNER + "3 3 1\n1 4294967298\n", "g:3:", "4294967298"),
                (BANNER + "3 3 2\n1 2\n", "g:2:", "promises 2", "holds 1"),
                (BANNER + "3 3 1\n1 2\n2 3\n", "g:2:", "promises 1", "holds 2"),
                (BANNER + "3 3 4294967297\n1 2\n", "promises 4294967297", "holds 1"),
                (BANNER + "3 3 9000000000000000000\n1 2\n", "holds 1"),
                (BANNER + "4294967299 4294967299 1\n1 2\n", "g:2:", "2147483647"),
                (BANNER + "3 4 1\n1 2\n", "square"),
                (BANNER + "0 0 0\n", "1 to"),
                (BANNER, "ends before"),
                (BANNER.replace("coordinate", "array") + "1 1\n1\n", "'matrix array'"),
                (real + "3 3 1\n1 2\n", "g:3:", "value is missing"),
                (real + "3 3 1\n1 2 x\n", "g:3:", "'x'"),
                ("p sp 3 2\na 1 2 1\n", "g:1:", "promises 2", "holds 1"),
                ("p sp 3 1\na 0 2 1\n", "g:2:", "is 0"),
                ("p edge 3 1\nx 1 2\n", "g:2:", "'x'"),
                ("p cnf 3 1\n1 2 0\n", "'cnf'"),
                ("a 1 2 5\na 2 3 5\n", "g:1:", "p KIND"),
            ]
        )

    def test_broken_metis(self):
        cases = [
            ("3 2\n2\n1 0\n2\n", "g.graph:3:", "is 0"),
            ("3 3\n2\n1 3\n2\n", "promises 3 edges", "holds 4"),
            ("9 1\n2\n1\n", "promises 9 vertices", "lines for 2"),
            ("2 1\n2\n1\n1\n", "promises 2 vertices", "lines for 3"),
            ("4 2\n2\n1 4\n2\n", "only one of its ends"),
            ("2 1 1\n2 5\n1\n", "g.graph:3:", "weight is missing"),
            ("2 1 2\n2\n1\n", "FMT"),
            ("1 2\n2 3\n", "g.graph:2:", "--format edges"),
        ]
        self.all_refused(cases, "g.graph")

    def test_npy(self):
        flat = [end for edge in EDGES for end in edge]
        for shape, values, descr in (((4, 2), flat, "<i8"), ((2, 4), flat[::2] + flat[1::2], "<i4")):
            self.write_npy("e.npy", shape, values, descr)
            self.assertEqual(
                self.depths((self.folder / "e.npy").read_bytes(), "--directed --source 1"), DEPTHS
            )
        for shape, values, descr, phrase in [
            ((2, 2), [1, 2, 3, -1], "<i4", "edge 1"),
            ((2, 2), [1, 2, 3, 0.5], "<f8", "edge 1"),
            ((1, 2), [1, 2**24], "<f4", "exact"),
            ((1, 3), [1, 2, 3], "<i4", "two columns"),
            ((2**40, 2), [1, 2], "<i8", "holds 16"),
        ]:
            self.write_npy("e.npy", shape, values, descr)
            self.refused("bfs e.npy", phrase)


class Streams(GraphCase):
    def check_compression(self, package, compress):
        text = rows("{a} {b}").encode()
        self.skip_without(package, compress(text))
        forms = [
            compress(text),
            compress(text[:6]) + compress(text[6:]),
            compress(text.decode().encode("utf-16")),
        ]
        self.all_give(DEPTHS, "--directed --source 1", forms)
        whole = compress(rows("{a} {b}", ((i, i * 7919 % 10007) for i in range(60000))).encode())
        self.assertEqual(self.depths(whole).count("\n"), 60001)
        self.all_refused([(whole[:size], "truncated") for size in (9, len(whole) // 2, len(whole) - 1)])
        self.all_refused(
            [(whole[:-2] + b"??", "cannot be decoded"), (whole + b"more text", "cannot be decoded")]
        )

    def test_gzip(self):
        self.check_compression("zlib1g-dev", gzip.compress)

    @unittest.skipUnless(shutil.which("zstd"), "the zstd program is not installed")
    def test_zstd(self):
        self.check_compression(
            "libzstd-dev",
            lambda data: subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout,
        )

    def test_half_a_utf16_character(self):
        self.all_refused([("1 2\n3 4".encode("utf-16")[:-1], "truncated")])

    def test_endless_input_ends_at_once(self):
        for start, repeated, phrase in [
            ("1 2\n", "7", "stdin:2: the line is longer than the limit"),
            ("1 2\n", "3\n", "stdin:2:"),
            (BANNER + "2 2 1\n", "1 2\n", "holds at least"),
        ]:
            script = (
                f"import os\nos.write(1, {start.encode()})\nwhile 1: os.write(1, {repeated.encode()} * 16384)"
            )
            command = [sys.executable, "-c", script]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
                self.refused("bfs - --devices cpu", phrase, stdin=writer.stdout)
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 2 << 20)

    def test_no_room_for_the_output_is_found_before_the_search(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

        self.refused("bfs --generate grid:99x99 -o out.csv", "-o: out.csv", code=1, preexec_fn=small_files)
        self.refused("bfs --generate grid:9x9 -o /dev/full", "No space left", code=1)

    def test_a_csv_of_many_blocks_is_in_order(self):
        self.run_yoke("bfs --generate grid:300x300 --source 0 -o out.csv")
        with open(self.folder / "out.csv") as file:
            found = [(int(row["vertex"]), int(row["depth"])) for row in csv.DictReader(file)]
        self.assertTrue(found == [(v, v // 300 + v % 300) for v in range(90000)])


if __name__ == "__main__":
    main()
