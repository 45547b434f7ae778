"""The completion, with keys typed at an interactive bash."""

import re
import shlex

from support import BUILD, SOURCE, YOKE, Case, commands, main, needs, options_of, run

TAB = "\t"
INSERT_ALL = "\x1b*"
LINE_START = "\x01"


@needs("bash")
class Completion(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name in ("field.npy", "my graph.mtx", "jobs.txt"):
            (cls.folder / name).touch()

    def typed(self, keys):
        """The words on the line after these keys."""
        script = shlex.quote(str(SOURCE / "packaging/completion.bash"))
        said = run(
            "bash",
            "--norc",
            "--noprofile",
            "-i",
            input=f"PATH={shlex.quote(str(BUILD))}:$PATH; . {script}\n"
            f"{keys}{LINE_START}printf '\\n<%s>\\n' \n",
            cwd=self.folder,
            env={"HISTFILE": "", "INPUTRC": "/dev/null", "TERM": "dumb", "HOME": BUILD},
            start_new_session=True,
        )
        return re.findall(r"^<(.*)>$", said, re.M)

    def assert_offers(self, line, expected):
        self.assertCountEqual(self.typed(line + INSERT_ALL)[line.count(" ") :], expected, line)

    def test_commands(self):
        self.assert_offers("yoke ", [*commands(), "help", "--help", "--version"])
        self.assert_offers("yoke help ", commands())
        for program in ("yoke", "~/yoke", shlex.quote(str(YOKE))):
            self.assertEqual(self.typed(f"{program} st{TAB}")[1:], ["stencil"])

    def test_every_option(self):
        for command in commands():
            self.assert_offers(f"yoke {command} -", {*options_of(command), "--help"})
        self.assertEqual(self.typed(f"yoke fill --iota --ver{TAB}")[-1], "--verify")

    def test_choices(self):
        for line, choices in {
            "fill --dtype": "f32 f64 i32 i64",
            "fill --devices": "all cpu",
            "stencil --dtype": "f32 f64",
            "stencil --init": "pulse random",
            "stencil --preset": "upwind heat jacobi box",
            "stencil --boundary": "fixed wrap nearest reflect mirror constant",
            "bfs --format": "mtx edges adjlist dimacs metis npy",
            "bfs --separator": "tab space",
            "bench": "fill stencil evolve bfs closeness components graph500 copy",
        }.items():
            with self.subTest(line):
                self.assert_offers(f"yoke {line} ", choices.split())

    def test_a_benchmark_is_named_once(self):
        self.assertEqual(self.typed(f"yoke bench --quick gr{TAB}")[-1], "graph500")
        self.assert_offers("yoke bench graph500 ", {*options_of("bench"), "--help"})

    def test_words_that_bash_splits(self):
        self.assertEqual(self.typed(f"yoke stencil --preset=j{TAB}")[-1], "--preset=jacobi")
        self.assertEqual(self.typed(f"yoke stencil --preset={TAB}h{TAB}")[-1], "--preset=heat")
        self.assertEqual(self.typed(f"yoke stencil --weights=f{TAB}")[-1], "--weights=field.npy")
        self.assertEqual(self.typed(f"yoke bfs --generate k{TAB}16")[-1], "kron:16")
        self.assertEqual(self.typed(f"yoke bfs --generate kron:f{TAB}")[-1], "kron:f")

    def test_files(self):
        for line in ("bfs", "bfs --directed", "bfs --source 1", "stencil", "run", "fill -o", "fill --trace"):
            self.assertEqual(self.typed(f"yoke {line} my{TAB}")[-1], "my graph.mtx", line)
        self.assertEqual(self.typed(f"yoke stencil --forcing f{TAB}")[-1], "field.npy")

    def test_nothing_is_offered_for_a_free_value(self):
        for line in ("fill --shape", "fill --random", "bfs --seed", "bfs --columns", "nonsense"):
            self.assert_offers(f"yoke {line} ", [])


main()
