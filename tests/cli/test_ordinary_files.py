"""Files as pandas, R, Gephi, Neo4j, NetworkX, SciPy and the graph collections write them.

Each is read rightly, or refused with advice, which is then followed.
"""

# ctest: cpu=2

import csv
import importlib.util
import io
import json
import math
import pickle
import re
import struct
import subprocess
import sys
import unittest
import zipfile

from support import Case, main

EDGES = [(1, 2), (2, 3), (3, 4), (5, 1), (4, 6), (2, 7), (8, 5), (7, 9)]
NAMES = dict(enumerate(["Ada", "Ben", "Cy", "Di", "Ed", "Flo", "Gil", "Hal", "Ivy"], 1))
# From vertex 1, along the edges, so that swapped columns show.
DEPTHS = {1: 0, 2: 1, 3: 2, 4: 3, 5: -1, 6: 4, 7: 2, 8: -1, 9: 3}
FIELD = [[131.8, 113.5, 102, 100.8], [130.3, 136.5, 127.2, 146.8], [142.9, 101.7, 136.5, 108.8]]
CELLS = [cell for row in FIELD for cell in row]
COPY = "--preset box --steps 0 -o out.npy"


def rows(pattern):
    """a and b are ids, A and B names, i counts from 0 and n from 1, and w is a word."""
    words = ["likes", "owns"]
    lines = (
        pattern.format(a=a, b=b, A=NAMES[a], B=NAMES[b], i=i, n=i + 1, w=words[i % 2])
        for i, (a, b) in enumerate(EDGES)
    )
    return "".join(line + "\n" for line in lines)


def table(pattern="{}", separator=","):
    return "".join(
        pattern.format(separator.join(map(str, row)), n=i + 1) + "\n" for i, row in enumerate(FIELD)
    )


def npy(values, code="q", shape=None):
    data = values if isinstance(values, bytes) else struct.pack(f"<{len(values)}{code}", *values)
    descr = {"q": "<i8", "i": "<i4", "d": "<f8", "f": "<f4", "s": "|S3"}[code]
    header = str(
        {"descr": descr, "fortran_order": False, "shape": (len(values),) if shape is None else shape}
    )
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def sparse(kind, shape=(9, 9), **arrays):
    members = {f"{name}.npy": npy(values, "i") for name, values in arrays.items()}
    return zipped({"format.npy": npy(kind.encode(), "s", ()), "shape.npy": npy(shape), **members})


class Files(Case):
    def depths(self, content, flags="", name="g"):
        self.write(name, content)
        self.notices = self.run_yoke("bfs", name, flags, "-o out.csv").stderr
        with open(self.folder / "out.csv", newline="") as file:
            return {row["vertex"]: int(row["depth"]) for row in csv.DictReader(file)}

    def expect_graph(self, content, flags="--directed", name="g", alone=()):
        with self.subTest(content=content):
            label = NAMES.get if isinstance(content, str) and "Ivy" in content else str
            expected = {label(v): depth for v, depth in DEPTHS.items()} | dict.fromkeys(alone, -1)
            self.assertEqual(self.depths(content, f"{flags} --source {label(1)}", name), expected)

    def refusal(self, command, content, *phrases, name="g"):
        self.write(name, content)
        message = self.run_yoke(command, name, COPY if command == "stencil" else "", code=2).stderr
        for phrase in phrases:
            self.assertIn(phrase, message)
        return message

    def loaded(self, content, flags=COPY):
        self.write("f", content)
        self.notices = self.run_yoke("stencil f", flags).stderr
        return self.read_npy("out.npy")


class Columns(Files):
    def test_exact_headings_beat_partial_ones(self):
        for header, pattern in [
            ("Source,Destination,Source Label,Target Label", "{a},{b},hub,{w}"),
            ("source_city,target_city,dst,src", "{n},{i},{b},{a}"),
            ("Source,Target,from,to", "{a},{b},{n},{i}"),
            ("start_lat,end_lat,start_station,end_station", "{b}.5,{a}.5,{a},{b}"),
            ("from_stop_id,from_stop_name,to_stop_id,to_stop_name", "{a},s{a},{b},s{b}"),
            ("to:END_ID(Person),role,p:START_ID(Person)", "{b},{w},{a}"),
            ("creationDate|Person1Id|Person2Id", "129897360000{n}|{a}|{b}"),
            ('"V1","V2"', '"{A}","{B}"'),
        ]:
            self.expect_graph(header + "\n" + rows(pattern))

    def test_dates_fractions_row_numbers_and_repeated_words_are_no_vertices(self):
        for header, pattern in [
            ("creationDate|Person1Id|Person2Id\n", "2011-03-0{n}T10:00:00.000+00:00|{a}|{b}"),
            (
                "start_lat,start_lon,end_lat,end_lon,airport1,airport2\n",
                "4{a}.5,-7{a}.25,4{b}.5,-7{b}.25,{A},{B}",
            ),
            ("start_lat,end_lat,airline,airport1,airport2,cnt\n", "4{a}.5,4{b}.5,AA,{A},{B},{n}"),
            ("from,to,who,whom\n", "1/{n}/20,2/{n}/20,{A},{B}"),
            ("source_db,target_db,left,right\n", "x,y,{A},{B}"),
            ("Datum;Von;Nach\n", "0{n}.01.2020;{A};{B}"),
            ('"","V1","V2"\n', '"{n}","{A}","{B}"'),
            (",left,right\n", "{i},{A},{B}"),
            ("", "{A}\tknows\t{B}"),
            ("", "{A} {w} {B}"),
            ("", "{i},{A},{B}"),
            ("", "120000000{n} {a} {b}"),
            ("day,left,right,to_all,from_all\n", "1/{n}/20,{a},{b},0,1"),
            ("", "2020-01-0{n} 10:00:00 {a} {b}"),
            ("", "2020010{n},{a},{b}"),
            ("lat,lon,here,there\n", "4{a}.5,(7{b}.25),{A},{B}"),
            ("start,end,here,there\n", "(4{a}.5),(4{b}.5),{A},{B}"),
            ("", "4{a}.5°N,7{b}.25 W,{A},{B}"),
            ("price,share,left,right\n", "${n}.50,{n}.5%,{a},{b}"),
            ("", "edge {a} {b} {b}"),
            ("", "{A} Li {B} Li"),
        ]:
            self.expect_graph(header + rows(pattern))
            self.assertIn("--columns picks others", self.notices)

    def test_the_first_two_columns_need_no_more_than_to_be_alike(self):
        for pattern in ("{a} {b} {n} {i}", "{A},{B},{w}", "{A},{B},{n},{i}", "{a}\t{b} 1 120000000{n}"):
            self.expect_graph(rows(pattern))
        self.expect_graph("~\tinit\tterm\tload\n" + rows("{a}\t{b}\t800"))
        self.assertEqual(len(self.depths("1 2 5\n2 3 7\n3 4 1\n4 5 2\n")), 5)
        self.assertEqual(len(self.depths("0 1 1\n0 2 1\n0 3 2\n0 4 3\n")), 5)

    def test_a_further_column_of_words_does_not_speak_against_a_star(self):
        spokes = list(NAMES.values())[1:]
        for pattern in ("Ada,{0},{1}", "Ada\t{0}\ttown{2}", "{0} Ada {1}", "Ada {0} {3} {3}"):
            lines = (
                pattern.format(name, "xyz"[i % 3], i, "xy"[i % 2]) + "\n" for i, name in enumerate(spokes)
            )
            self.assertEqual(
                self.depths("".join(lines), "--source Ada"), dict.fromkeys(spokes, 1) | {"Ada": 0}
            )
        self.refusal("bfs", rows("{A}{n} likes tea{n}"), "--columns 1,3")
        kinds = "".join(f"Ada,v{i},{'xyz'[i % 3]},{'xyz'[i // 7]}\n" for i in range(20))
        self.refusal("bfs", kinds, "--columns 1,2 or --columns 3,4")

    def test_numbers_that_meet_by_chance_do_not_speak_against_the_first_two(self):
        for edges in [
            [(0, i, i * 7 % 40) for i in range(1, 40)],
            [(i, 0, i % 9) for i in range(1, 40)],
            [(min(i, 120 + i % 9), 500 + i % 200, 49500) for i in range(1, 400)],
        ]:
            vertices = {str(end) for edge in edges for end in edge[:2]}
            self.assertEqual(set(self.depths("".join(f"{a} {b} {w}\n" for a, b, w in edges))), vertices)
        self.assertEqual(len(self.depths(rows("0704.000{a} 0704.000{b} {n}"), "--names")), 9)

    def test_times_and_row_numbers_before_the_vertices(self):
        for header, pattern, right in [
            ("", "160000000{n} {a} 10{b}", "2,3"),
            ("", "160000000{n}000,0,{n}", "2,3"),
            ("id,friend,since\n", "{a},10{b},160000000{n}", "1,2"),
        ]:
            self.refusal("bfs", header + rows(pattern), f"--columns {right}")
        self.refusal("bfs", rows("{i},{A},{w}"), "--columns 2,3")
        seconds = "".join(f"{20 * (i // 3)} {101 + i % 30} {101 + i * 7 % 30}\n" for i in range(300))
        self.refusal("bfs", seconds, "--columns 2,3")
        self.assertEqual(len(self.depths(rows("160000000{a} 160000000{b} {n}"))), 9)
        self.assertEqual(self.notices, "")
        for pattern in ("{a}00 {a} {b}000", "1 {a} {b} 1"):
            self.depths(rows(pattern))
            self.assertIn("--columns picks others", self.notices)
        self.assertEqual(set(self.depths("1600000001 1 2\n1600000002 2 3\n")), {"1", "2", "3"})
        self.refusal("bfs", rows("1 {a} {b}") * 4, "--columns 2,3")

    def test_of_two_readings_the_user_picks_one(self):
        self.refusal("bfs", "src_port,dst_port,src_ip,dst_ip\n1,2,a,b\n", "'src_port'", "'src_ip'")
        for header, pattern, right in [
            ("src_port,dst_port,src_ip,dst_ip\n", "{n},80,{A},{B}", "3,4"),
            ("caller,callee,start_hour,end_hour\n", "{A},{B},{i},{n}", "1,2"),
            ("n,left,right\n", "{n},{a},{b}", "2,3"),
            ("regulator,target,source\n", "{A},{B},PubMed", "1,2"),
            ("id,friend,since\n", "{a},{b},200{n}", "1,2"),
            ('"from" "to"\n', '"{a}0" {a} {b}', "2,3"),
        ]:
            self.refusal("bfs", header + rows(pattern), f"--columns {right}")
            self.expect_graph(header + rows(pattern), f"--directed --columns {right}")

    def test_tables_that_are_no_edge_lists(self):
        matrix = ",Ada,Ben,Cy\nAda,0.0,1.0,0.0\nBen,1.0,0.0,1.0\nCy,0.0,1.0,0.0\n"
        for content, phrase in [
            (matrix, "adjacency matrix"),
            (matrix[1:].replace(",", " "), "adjacency matrix"),
            (rows("{A} Moss {B} Ort {{}}"), "blanks"),
            (rows("{A},{n}.5"), "fractions"),
            (",p,q,r,s\n" + rows("{A}{n},0,1,1,0"), "flags"),
            ("from,to,km\n" + rows("{A},{B},{n}") + "Total,,36\n", "g:10: this row seems to hold totals"),
            (OtherFormats.OCTAVE_EDGES, "Octave"),
            (":START_ID(Person),:END_ID(Film),:TYPE\n" + rows("{a},{b},SAW"), "id spaces"),
            ('"_id","name","_start","_end"\n"1","Ada",,\n,,"1","2"\n', "--vertices"),
            ("from,to\na,b\n\ufefffrom,to\nb,c\n", "g:3: this line repeats the header"),
            ("from,to\n1,2\nfrom,to\n2,3\n", "g:3: this line repeats the header"),
        ]:
            self.refusal("bfs", content, phrase)
        self.depths("day,from,to\n" + rows("2020-01-0{n},{a},{b}") + "Total,32,37\n")
        self.assertIn("labelled as a total", self.notices)
        self.depths("userId,movieId\n1,2\n")
        self.assertIn("bipartite", self.notices)


class Graphs(Files):
    def test_gephi_gives_each_edge_its_direction(self):
        header = "Source,Target,Type,Id,Label,timeset,Weight\n"
        self.expect_graph(header + rows("{a},{b},Directed,{i},,,1.0"), "")
        self.expect_graph(header + rows("{a},{b},Undirected,{i},,,1.0"), "--directed")
        report = self.report("bfs g --source 1")
        self.assertEqual([report[key] for key in ("directed", "reached", "input_edges")], [False, 9, 8])
        mixed = "Source,Target,Type\n2,1,Undirected\n2,3,Directed\n4,3,Directed\n"
        self.assertEqual(self.depths(mixed, "--source 1"), {"1": 0, "2": 1, "3": 2, "4": -1})
        self.assertEqual(self.report("bfs g")["input_edges"], 3)
        self.expect_graph("Source,Target,Type\n10,,\n" + rows("{a},{b},Directed"), "", alone=["10"])
        self.assertNotIn("mixes", self.notices)

    def test_quoted_fields_span_lines(self):
        for ending in ("\n", "\r\n", "\r"):
            self.expect_graph(
                ('note,from,to,"weight\n(kg)"\n' + rows('"1,2\n\n# ""x""\n",{a},{b},1')).replace("\n", ending)
            )
        late = "from,to,note\n" + '1,2,5" disk\n' * 200 + rows('{a},{b},"1,8\n1,5"')
        self.expect_graph(late)
        self.refusal("bfs", late + "1,x,y\n", "g:218:")

    def test_a_row_with_one_end_is_a_vertex(self):
        self.expect_graph('"from","to"\n' + rows('"{A}","{B}"') + '"Ada",NA\nNA,"Jo"\n', alone=["Jo"])
        self.assertIn("NA in 2 of the rows", self.notices)
        self.expect_graph("from,to\n" + rows("{a},{b}.0") + "10,\n", alone=["10"])
        self.assertEqual(self.report("bfs g")["input_edges"], 8)
        self.refusal("bfs", "from,to\n1,2\n3", "g:3: the target is missing")
        self.assertEqual(self.depths("from,to\nZA,NA\n", "--source ZA"), {"NA": 1, "ZA": 0})
        self.assertIn("took NA", self.notices)
        chart = "id,name,parent_id\n1,Ann,\n2,Bob,1\n3,Cy,1\n"
        self.refusal("bfs", chart, "--columns 1,3")
        self.assertEqual(self.depths(chart, "--columns 1,3 --source 1"), {"1": 0, "2": 1, "3": 1})

    def test_files_of_vertices(self):
        self.write("ldbc.v", "".join(f"{v}\n" for v in range(1, 12)))
        self.expect_graph(rows("{a} {b} 0.5"), name="ldbc.e", alone=["10", "11"])
        self.assertIn("ldbc.v", self.notices)
        report = self.report("bfs ldbc.e --source 10")
        self.assertEqual([report[key] for key in ("reached", "edges", "input_edges")], [1, 8, 8])
        self.expect_graph(rows("{a} {b}"), "--directed --vertices /dev/null", name="ldbc.e")
        self.write("more", 'Ada\nNew York\n"Doe, J"\n')
        self.expect_graph(rows("{A},{B}"), "--directed --vertices more", alone=["New York", "Doe, J"])
        self.refused("bfs g --vertices more -o more", "--vertices")
        self.refused("bfs ldbc.e --vertices more", "more:1:", "'Ada'")
        self.refused("bfs g --vertices g", "g:1:", "one vertex a line")
        self.refused("bfs - --vertices more", "header gives", input="p sp 2 1\na 1 2 1\n")
        self.write("ids", "id\n12\n")
        self.expect_graph(npy(sum(EDGES, ()), shape=(8, 2)), "--directed --vertices ids", alone=["12"])

    def test_a_job_shares_only_graphs_with_the_same_vertices(self):
        self.write("g", "1 2\n")
        self.write("v", "3\n")
        lines = ["bfs g", "bfs g --vertices v", "exec --writes v -- sh -c 'seq 5 > v'", "bfs g --vertices v"]
        self.assertEqual([report.get("vertices") for report in self.batch(lines)], [2, 3, None, 5])

    def test_the_vertices_beside_the_edges_are_an_input(self):
        def vertices(*lines):
            reports = self.batch(lines, "--results r.jsonl --resume")
            return [report.get("vertices", report["status"]) for report in reports]

        self.write("g.e", "1 2\n")
        self.assertEqual(vertices("bfs g.e") + vertices("bfs g.e"), [2, "skipped"])
        self.write("g.v", "3\n")
        self.assertEqual(vertices("bfs g.e") + vertices("bfs g.e"), [3, "skipped"])
        self.refused("bfs g.e -o g.v", "would replace g.v")
        self.write("h.e.gz", "1 2\n")
        lines = ["bfs h.e.gz", "exec --writes h.v -- sh -c 'seq 5 > h.v'", "bfs h.e.gz --source 5"]
        self.assertEqual(vertices(*lines), [2, "ok", 5])

    def test_adjacency_lists(self):
        lists = "1 2\n2 3 7\n3 4\n4 6\n5 1\n7 9\n8 5\n10\n"
        self.refusal("bfs", lists, "--format adjlist")
        for content in (lists, lists.replace(" ", ","), re.sub(r"(?m)^(\d+)", r"\1:", lists)):
            self.expect_graph(content, "--directed --format adjlist", alone=["10"])
        self.expect_graph(lists, name="g.adjlist", alone=["10"])
        self.assertEqual(self.report("bfs g.adjlist")["input_edges"], 8)
        named = re.sub(r"\d+", lambda number: NAMES.get(int(number[0]), "Jo"), lists)
        self.expect_graph("#make.py\n# GMT Mon Jan  5 10:00:00 2026\n# \n" + named, alone=["Jo"])
        self.assertEqual(self.depths("0 1 2\n1 2 0\n2 0 1\n", "--directed --source 0", "g.adjlist")["2"], 1)
        self.refusal("bfs", "a 1\nb {}\n", "write_adjlist", name="g.adjlist")

    def test_loose_headers_of_counted_formats(self):
        banner = "%MatrixMarket matrix coordinate pattern general\n"
        self.expect_graph(banner + "% 8 9 9\n" + rows("{a} {b}"), "")
        self.expect_graph(banner + "% 9 9 8\n" + rows("{a} {b} 1"), "")
        self.expect_graph("%%MatrixMarket matrix coordinate\n9 9 8\n" + rows("{a} {b} 1"), "")
        self.expect_graph("p max 9 8\nn 1 s\nn 9 t\n" + rows("a {a} {b} 5"), "")
        self.expect_graph("p min 9 8\nn 1 4\nn 9 -4\n" + rows("a {a} {b} 0 5 1"), "")
        self.refusal("bfs", banner + rows("{a} {b}"), "--format edges")
        self.expect_graph(banner + rows("{a} {b}"), "--directed --format edges")

    def test_edges_as_whole_floats(self):
        for code in "df":
            self.expect_graph(npy(sum(EDGES, ()), code, (8, 2)))

    def test_raw_names(self):
        self.assertEqual(self.depths("@a,b\n", "--source b"), {"'@a": 1, "b": 0})
        self.assertIn("--raw-names", self.notices)
        self.assertEqual(self.depths("@a,b\n", "--source b --raw-names"), {"@a": 1, "b": 0})
        self.assertNotIn("--raw-names", self.notices)

    def test_a_vertex_in_no_edge(self):
        self.refused("bfs - --source 5", "no vertex 5", "in no edge", input="1 9\n")


class Tables(Files):
    def test_headers_and_row_labels_that_are_numbers(self):
        for content in [
            '"1","2","3","4"\n' + table(),
            "rownames,V1,V2,V3,V4\n" + table("{n},{}"),
            '"","V1","V2","V3","V4"\n' + table('"{n}",{}'),
            '"10" "20" "30" "40"\n' + table('"4{n}" {}', " "),
            "V1\tV2\tV3\tV4\n" + table("{n}\t{}", "\t"),
            ",10.0,10.25,10.5,10.75\n" + table("4{n}.5,{}"),
            "lat,10.0,10.25,10.5,10.75\n" + table("4{n}.5,{}"),
            "town,2001,2002,2003,2004\n" + table("t{n},{}"),
            "   0 1 2 3\n" + table("{n} {}", " "),
            ",3,1,7,2\n" + table("{n},{}"),
            ",name,a,b,c,d\n" + table("{n},row{n},{}"),
            ",Unnamed: 0.1,Unnamed: 0,a,b,c,d\n" + table("{n},{n},{n},{}"),
            "name,index,a,b,c,d\n" + table("row{n},{n},{}"),
            'a,b,c,"d\n(K)"\n' + table(),
            "# Created by Octave\n# name: A\n# type: matrix\n# rows: 3\n# columns: 4\n" + table(" {}", " "),
        ]:
            with self.subTest(content=content):
                self.assertEqual(self.loaded(content), ((3, 4), CELLS))

    def test_numbers_that_may_be_labels_are_kept_with_a_notice(self):
        self.assertEqual(self.loaded("2001,2002,2003,2004\n" + table())[0], (4, 4))
        self.assertIn("took this row as data", self.notices)
        for content in ("1,2,5,10\n0.5,0.25,0.75,1.5\n", "400,410,425,450,500,600\n7,3,9,2,8,1\n"):
            self.assertEqual(self.loaded(content)[0][0], 2)
            self.assertIn("took this row as data", self.notices)
        self.assertEqual(self.loaded("0,5.5\n1,2.5\n2,7.5\n3,1.5\n")[0], (4, 2))
        self.assertIn("took column 1 as data", self.notices)
        self.assertEqual(self.loaded("at,a,b,c,Sum\nx,1,2,3,6\ny,4,5,7,16\nTotal,5,7,10,22\n")[0], (3, 4))
        self.assertIn("a row labelled as a total", self.notices)
        self.assertIn("the last column", self.notices)
        self.refusal("stencil", ",a,a,b,b\n,1,2,1,2\n" + table("{n},{}"), "g:2:", "second header")

    def test_no_number_is_dropped_unread(self):
        shape, cells = self.loaded('"","V1","V2"\n"1",NA,2\n"2",3,NA\n')
        self.assertEqual((shape, [None if math.isnan(x) else x for x in cells]), ((2, 2), [None, 2, 3, None]))
        self.loaded("0.5,1.5\n,\n6.5,7.5\n")
        self.assertIn("rows of empty cells", self.notices)
        self.assertEqual(self.loaded(table(",{}")), ((3, 4), CELLS))
        self.assertIn("empty columns before column 2", self.notices)
        self.refusal("stencil", "x,y,z\n,-2,15\n1,2,3\n4,5,6\n", "g:2:", "empty")
        self.refusal("stencil", ",-2,15\n4,2,3\n1,5,6\n7,8,9\n", "g:1:", "empty")
        self.refusal("stencil", ",1.5,2.5\n" * 100 + "3.5,4.5,5.5\n", "g:101:", "empty")
        self.refusal("stencil", "a,b,c\n" + "1,2,none yet\n" * 100 + "3,4,5\n", "g:102:", "column 3")
        self.assertEqual(self.loaded("who,a,b\n" + "Ed,1,2\n" * 100 + "Nan,3,4\n")[0], (101, 2))
        self.refusal("stencil", "at,a,b\nx,1,2\ny,3,4\nPart two,,\nz,5,6\nw,7,8\n", "g:4:")

    def test_a_row_or_a_column_has_one_axis_unless_the_weights_have_two(self):
        heat = "--preset heat --coef 0.25 --steps 1 --boundary constant -o out.npy"
        self.write("line", "0.25 0.5 0.25\n")
        self.write("square", "0 1 0\n0 0 0\n0 0 0\n")
        for rod in ("0\n0\n8\n0\n", "0,0,8,0\n"):
            self.assertEqual(self.loaded(rod, heat), ((4,), [0, 2, 4, 2]))
            self.assertEqual(self.loaded(rod, heat + " --forcing f"), ((4,), [0, 2, 12, 2]))
            self.assertEqual(
                self.loaded(rod, "--weights line --steps 1 --boundary wrap -o out.npy"), ((4,), [0, 2, 4, 2])
            )
        self.assertEqual(
            self.loaded("0\n0\n8\n0\n", "--weights square --steps 1 --boundary wrap -o out.npy"),
            ((4, 1), [0, 0, 0, 8]),
        )


class Archives(Files):
    def setUp(self):
        super().setUp()
        if "libzip-dev" in self.refusal("bfs", b"PK\3\4....", "zip"):
            self.skipTest("built without libzip-dev")

    def test_one_array_or_file(self):
        self.assertEqual(self.loaded(zipped({"arr_0.npy": npy(CELLS, "d", (3, 4))})), ((3, 4), CELLS))
        self.expect_graph(zipped({"edges.npy": npy(sum(EDGES, ()), shape=(8, 2))}))
        self.expect_graph(zipped({"edges.csv": rows("{a},{b}")}))

    def test_sparse_matrices(self):
        for content in [
            sparse("csr", indptr=[0, 1, 3, 4, 5, 6, 6, 7, 8, 8], indices=[1, 2, 6, 3, 5, 0, 8, 4]),
            sparse("csc", indptr=[0, 1, 2, 3, 4, 5, 6, 7, 7, 8], indices=[4, 0, 1, 2, 7, 3, 1, 6]),
            sparse("coo", row=[a - 1 for a, _ in EDGES], col=[b - 1 for _, b in EDGES]),
        ]:
            self.assertEqual(self.depths(content, "--source 0"), {str(v - 1): d for v, d in DEPTHS.items()})
        self.assertEqual(self.depths(sparse("coo", (2, 2), row=[], col=[]), "--source 0"), {"0": 0, "1": -1})

    def test_what_is_refused(self):
        whole = zipped({"a.npy": npy(range(600), shape=(300, 2))})
        for content, phrase in [
            (sparse("coo", row=[0], col=[9]), "do not fit"),
            (sparse("csr", (2, 2), indptr=[0, 5, 1], indices=[1]), "do not fit"),
            (sparse("csr", (3, 3), indptr=[0, 2, 1, 2], indices=[1, 2]), "do not fit"),
            (sparse("csr", (2, 3), indptr=[0, 1, 1], indices=[1]), "square"),
            (sparse("csr", indices=[1]), "cannot be read"),
            (sparse("dia", offsets=[1]), "tocsr"),
            (zipped({"a.npy": npy([1]), "b.npy": npy([2])}), "several arrays"),
            (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "read_excel"),
            (whole[:-30], "cannot be read"),
            (whole[:300] + bytes([whole[300] ^ 1]) + whole[301:], "g:"),
        ]:
            self.refusal("bfs", content, phrase)
        self.refusal("stencil", sparse("coo", row=[0], col=[1]), "sparse", "toarray")


class OtherFormats(Files):
    OCTAVE = "".join(
        f"# name: {x}\n# type: matrix\n# rows: 3\n# columns: 4\n" + table(" {}", " ") + "\n\n" for x in "AB"
    )
    OCTAVE_EDGES = "# Created by Octave\n" + "".join(
        f"# name: {x}\n# type: matrix\n# rows: 8\n# columns: 2\n" + rows(" {a} {b}") for x in "EF"
    )
    ESRI = "ncols 4\nnrows 3\nxllcorner 500.0\nyllcorner 700.0\ncellsize 30\nNODATA_value -9999\n" + table(
        " {}", " "
    )
    DENSE = "%%MatrixMarket matrix array real general\n3 4\n" + "".join(
        f"{x}\n" for row in zip(*FIELD) for x in row
    )
    GDF = "nodedef>name VARCHAR,label VARCHAR\n1,x\nedgedef>node1 VARCHAR,node2 VARCHAR\n" + rows("{a},{b}")

    def test_each_is_refused_by_name(self):
        for command, content, name in [
            ("stencil", self.OCTAVE, "Octave"),
            ("stencil", "# name: A\n# type: matrix\n# ndims: 3\n 1 1 2\n 5\n 6\n", "Octave"),
            ("stencil", self.ESRI, "ESRI"),
            ("stencil", self.DENSE, "Matrix Market"),
            ("stencil", "%%MatrixMarket matrix coordinate real general\n3 3 1\n1 2 0.25\n", "Matrix Market"),
            ("stencil", "P2\n# c\n2 2\n255\n1 2\n3 4\n", "PGM"),
            ("stencil", b"\x89PNG\r\n\x1a\n\0\0", "PNG"),
            ("stencil", b"BM\x66\4\0\0\0\0\0\0\x36\4\0\0", "BMP"),
            ("stencil", b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
            ("stencil", b"Octave-1-L\0\1\0\0\0A", "Octave"),
            ("stencil", "P2 2 2\n65535\n1 2\n3 4\n", "PGM"),
            ("bfs", b"PAR1\x15\4\x15", "Parquet"),
            ("bfs", self.GDF, "GDF"),
            ("bfs", '<?xml version="1.0"?>\n<graphml xmlns="x">\n', "GraphML"),
        ]:
            self.refusal(command, content, name, "import ")
        self.assertNotIn("f = 'it's", self.refusal("bfs", self.GDF, name="it's"))
        self.refusal("bfs", b"ORC\x11\0\0", "read_orc", name="g.orc")
        for content in ("P2 P5\n", "PAR1 PAR2\n", "ORC1 ORC2\n", "graph theory {}\n"):
            self.assertEqual(len(self.depths(content)), 2)

    def converted(self, command, contents):
        """What the Python in each refusal makes of its file."""
        script = ""
        for i, content in enumerate(contents):
            advice = self.refusal(command, content, name=f"{i}").split("converts it: ")[1]
            script += advice.replace("'out.", f"'{i}.")
        subprocess.run([sys.executable, "-c", script], cwd=self.folder, check=True)
        return [next(self.folder.glob(f"{i}.*")).read_bytes() for i in range(len(contents))]

    @unittest.skipUnless(importlib.util.find_spec("scipy"), "SciPy is not installed")
    def test_the_python_converts_arrays(self):
        column_major = self.DENSE.split("\n", 2)[2]
        entries = "".join(f"{i // 4 + 1} {i % 4 + 1} {cell}\n" for i, cell in enumerate(CELLS))
        contents = [
            self.OCTAVE,
            "# name: s\n# type: scalar\n1\n# name: A\n# type: single matrix\n# ndims: 2\n 3 4\n"
            + column_major,
            "# name: S\n# type: sparse matrix\n# nnz: 12\n# rows: 3\n# columns: 4\n" + entries,
            self.ESRI,
            "NROWS 3\nNCOLS 4\nCELLSIZE 1\n" + table("{}", "\n"),
            self.DENSE,
            json.dumps(FIELD),
            json.dumps(FIELD, indent=1),
            table("[{}]"),
        ]
        for content in self.converted("stencil", contents):
            self.assertEqual(self.loaded(content), ((3, 4), CELLS))

    @unittest.skipUnless(importlib.util.find_spec("h5py"), "h5py is not installed")
    def test_the_python_turns_octaves_hdf5_the_right_way_up(self):
        import h5py

        contents = [io.BytesIO(), io.BytesIO()]
        for content, name, cells in zip(contents, ("NAME", "NAME/value"), (FIELD, list(zip(*FIELD)))):
            with h5py.File(content, "w") as file:
                file[name] = cells
        for content in self.converted("stencil", [each.getvalue() for each in contents]):
            self.assertEqual(self.loaded(content), ((3, 4), CELLS))

    @unittest.skipUnless(importlib.util.find_spec("pandas"), "pandas is not installed")
    def test_the_python_converts_lists_of_edges(self):
        records = [{"target": b, "source": a} for a, b in EDGES]
        contents = [
            json.dumps(EDGES),
            json.dumps(records, indent=1),
            "".join(json.dumps(record) + "\n" for record in records),
            rows("('{A}', '{B}')"),
            pickle.dumps(EDGES),
        ]
        for content in self.converted("bfs", contents):
            self.expect_graph(content if b"Ivy" not in content else content.decode())

    @unittest.skipUnless(
        all(map(importlib.util.find_spec, ("pandas", "networkx"))), "pandas or NetworkX is not installed"
    )
    def test_the_python_keeps_the_direction_and_lone_vertices(self):
        xml = "".join(f'<node id="{v}"/>' for v in range(1, 11)) + rows('<edge source="{a}" target="{b}"/>')
        gml = "".join(f"node [ id {v} ]\n" for v in range(1, 11)) + rows("edge [ source {a} target {b} ]")
        links = [{"source": a, "target": b} for a, b in EDGES]
        contents = [
            "nodedef>name\n10\nedgedef>node1,node2,directed BOOLEAN\n" + rows("{a},{b},true"),
            f'<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed">{xml}</graph></gexf>',
            f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">{xml}'
            "</graph></graphml>",
            f"graph [\ndirected 1\n{gml}]\n",
            json.dumps({"directed": True, "nodes": [{"id": 10}], "links": links}),
        ]
        for content in self.converted("bfs", contents):
            self.expect_graph(content, "", alone=["10"])


if __name__ == "__main__":
    main()
