"""yoke bench --baseline and --junit. Rates that matter are made up here, so nothing depends on speed."""

# ctest: cpu=1

import json
from pathlib import Path
from xml.etree import ElementTree

from support import Case, main

SOURCE = Path(__file__).resolve().parents[2]


def result(name="fill", median=100.0, spread=0.01, partitions=1, **fields):
    identity = {"benchmark": "fill", "name": name, "devices": ["0"] * partitions, "scaling": None}
    rates = {"work": "4 GiB", "unit": "GB/s", "median": median, "spread": spread}
    return {**identity, **rates, "verified": True, "checksum": "1", **fields}


def report(*results, **fields):
    machine = {"devices": ["0"], "hardware": [{"device": "0", "name": "Card"}], "host": {"cores": 8}}
    return {"schema": 1, "task": "bench", **machine, "results": list(results), **fields}


class Replay(Case):
    def compare(self, old, new, *arguments, code=0):
        self.write("old.json", json.dumps(old))
        self.write("new.json", json.dumps(new, indent=1))
        return self.run_yoke("bench --baseline old.json --replay new.json", *arguments, code=code).stderr

    def test_only_a_slowdown_beyond_the_noise_fails(self):
        for median, spread, options, code in [
            (100, 0.01, "", 0),
            (300, 0.01, "", 0),
            (96, 0.01, "", 0),
            (96, 0.01, "--tolerance 1", 3),
            (90, 0.01, "", 3),
            (90, 0.15, "", 0),
            (80, 0.15, "", 3),
            (10, 2.0, "", 3),
        ]:
            new = report(result("other"), result(median=median, spread=spread))
            messages = self.compare(report(result(), result("other")), new, options, code=code)
            self.assertEqual("SLOWER: fill fill on 0" in messages, code == 3)
            self.assertNotIn("other", messages)

    def test_what_cannot_be_compared_is_loud(self):
        both = [result(), result("other")]
        for new, phrase, code, pardon in [
            (report(result()), "MISSING from the new report: fill other", 2, "--partial"),
            (
                report(*both, hardware=[{"device": "0", "name": "Newer"}]),
                "was Card, and is Newer",
                2,
                "--any-hardware",
            ),
            (report(*both, host={"cores": 4}), "DIFFERENT HARDWARE", 2, "--any-hardware"),
            (report(*both, hardware=[]), "UNKNOWN HARDWARE", 2, "--any-hardware"),
            (report(result(work="1 GiB"), both[1]), "DIFFERENT WORK", 2, None),
            (report(*both, seed=7), "DIFFERENT WORK", 2, None),
            (report(*both, checking_mode="seed=1"), "CHECKING MODE", 2, None),
            (report(result(partitions=2)), "NOTHING COMPARED", 2, None),
            (report(result(verified=False, median=None), both[1]), "UNVERIFIED in the new report", 3, None),
            (report(result(checksum="2"), both[1]), "CHANGED RESULT", 3, None),
        ]:
            self.assertIn(phrase, self.compare(report(*both), new, code=code))
            options = pardon or "--partial --any-hardware"
            self.assertIn(phrase, self.compare(report(*both), new, options, code=0 if pardon else code))

    def test_bad_files_are_refused(self):
        good = report(result())
        nan = float("nan")
        for bad in ([], 7, {}, report(), {**good, "schema": 2}, report({}), report(result(median=nan))):
            self.assertIn("new.json: not a result file", self.compare(good, bad, code=2))
        self.write("cut.json", json.dumps(good)[:-9])
        for name in ("cut.json", "absent.json"):
            self.assertIn(name, self.run_yoke("bench --baseline", name, code=2).stderr)

    def test_it_reads_the_file_of_the_performance_page(self):
        stored = SOURCE / "bench" / "results.json"
        done = self.run_yoke("bench --baseline", stored, "--replay", stored)
        self.assertRegex(done.stdout, r"\d\d cases compared: no slowdown")

    def test_bad_arguments_lose_nothing(self):
        self.write("old.json", json.dumps(report(result())))
        for arguments, phrase in [
            ("--baseline old.json --junit old.json", "would replace"),
            ("--typo --baseline old.json --junit old.json", "no option"),
            ("--baseline old.json --tolerance -1", "--tolerance takes"),
            ("--baseline old.json --replay old.json --quick", "takes no --quick"),
            ("--replay old.json", "goes with --baseline"),
        ]:
            self.refused(f"bench {arguments}", phrase)
        self.assertEqual(json.loads((self.folder / "old.json").read_text()), report(result()))


class Measured(Case):
    def failures(self):
        root = ElementTree.parse(self.folder / "out.xml").getroot()
        return [case.get("name") for case in root.findall("*/testcase[failure]")]

    def test_a_slowdown_exits_3_and_is_named_everywhere(self):
        for name, rate in (("fill", "median"), ("graph500 --scale 8", "bfs_median_TEPS")):
            command = f"bench {name}" + " --quick" * (name == "fill")
            old = self.report(command)
            for earlier in old["results"]:
                earlier[rate] /= 1e6
            self.write("old.json", json.dumps(old))
            self.assertIn("no slowdown", self.run_yoke(command, "--baseline old.json --junit out.xml").stdout)
            self.assertEqual(self.failures(), [])
            old["results"][-1][rate] *= 1e12
            self.write("old.json", json.dumps(old))
            new = self.report(command, "--baseline old.json --junit out.xml", code=3)
            slower = [case["name"] for case in new["baseline"]["cases"] if case["verdict"] == "failed"]
            self.assertEqual(slower, ["{0} {0} on cpu".format(name.split()[0])])
            self.assertEqual(
                (self.failures(), new["baseline"]["passed"], new["verified"]), (slower, False, True)
            )

    def test_a_report_of_the_first_release_is_a_baseline(self):
        old = json.loads((SOURCE / "tests/compatibility/reports/bench.json").read_text())
        # The work of the limits follows the host's cores.
        old["results"] = [{**x, "median": 1e-9} for x in old["results"] if x["benchmark"] != "limit"]
        self.write("old.json", json.dumps(old))
        new = self.report(*old["command"][1:-1], "--baseline old.json --any-hardware")
        self.assertEqual(new["baseline"]["compared"], len(old["results"]))

    def test_junit_alone_holds_the_wrong_results_and_never_an_earlier_pass(self):
        self.run_yoke("bench fill --quick --junit out.xml", code=3, env={"YOKE_CHECK": "flip-bit"})
        self.assertIn("fill fill on cpu", self.failures())
        self.run_yoke("bench fill --quick --junit out.xml", code=1, env={"YOKE_CHECK": "fail=0:1"})
        self.assertEqual(ElementTree.parse(self.folder / "out.xml").getroot().get("errors"), "1")


if __name__ == "__main__":
    main()
