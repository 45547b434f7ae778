"""What yoke does when a launcher's variables are set, and it cannot join the other ranks."""

import fcntl
import os
import subprocess
import termios
from pathlib import Path

from support import YOKE, Case, environment, main

HAS_MPI = os.environ["YOKE_BUILD"] == "with-mpi"
FILL = "fill --shape 10 -o out.npy"


class Launchers(Case):
    def test_a_lone_process_never_loads_mpi(self):
        needed = subprocess.run(["ldd", YOKE], capture_output=True, text=True, check=True).stdout
        self.assertNotIn("mpi", "".join(line.split()[0] for line in needed.splitlines()))
        for variables in ({}, {"OMPI_COMM_WORLD_SIZE": "1"}, {"SLURM_NTASKS": "4"}):
            done = self.run_yoke(FILL, env={"LD_DEBUG": "files", **variables})
            self.assertIn("libyoke.so", done.stderr)
            self.assertNotIn("libyoke_mpi", done.stderr)

    def test_several_ranks_do_not_each_run_the_job(self):
        names = ["PMI_SIZE"] if HAS_MPI else ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"]
        cause = "MPI sees only one" if HAS_MPI else "built without MPI"
        for name in names:
            quiet_leaks = {"ASAN_OPTIONS": "detect_leaks=0"}
            self.refused(FILL, name, "4 ranks", cause, "YOKE_MPI=off", code=1, env={name: "4", **quiet_leaks})
            self.assertEqual(self.files(), [])

    def test_launchers_that_give_only_a_rank_are_known(self):
        for rank, local in (("PMI_ID", "MPI_LOCALNRANKS"), ("PALS_RANKID", "PALS_LOCAL_SIZE")):
            for variables in ({rank: "2"}, {rank: "0", local: "3"}):
                env = {**variables, "ASAN_OPTIONS": "detect_leaks=0"}
                self.refused(FILL, rank, "at least 3 ranks", code=1, env=env)
        self.assertEqual(self.files(), [])
        self.run_yoke(FILL, env={"PMI_ID": "0", "ASAN_OPTIONS": "detect_leaks=0"})

    def test_a_step_without_pmi_is_refused_before_mpi_is_loaded(self):
        done = self.run_yoke(FILL, code=1, env={"SLURM_STEP_NUM_TASKS": "4", "LD_DEBUG": "files"})
        self.assertIn("srun needs --mpi=pmix" if HAS_MPI else "built without MPI", done.stderr)
        self.assertNotIn("libyoke_mpi", done.stderr)

    def in_session(self, script, has_terminal):
        """The exit code of a script that leads a session, as the tasks of `srun -n 4 --pty` do."""
        terminal = os.openpty()
        for end in terminal:
            self.addCleanup(os.close, end)
        return subprocess.run(
            ["sh", "-c", script, YOKE],
            env=environment(SLURM_STEP_NUM_TASKS="4", SLURM_PTY_PORT="1"),
            start_new_session=True,
            preexec_fn=lambda: has_terminal and fcntl.ioctl(terminal[1], termios.TIOCSCTTY, 0),
            capture_output=True,
            check=False,
        ).returncode

    def test_what_is_typed_in_an_srun_shell_runs_alone(self):
        self.assertEqual(self.in_session('"$0" fill --shape 9; exit $?', True), 0)
        self.assertEqual(self.in_session('exec "$0" fill --shape 9', True), 1)
        self.assertEqual(self.in_session('"$0" fill --shape 9; exit $?', False), 1)

    def test_the_manuals_check_of_a_cluster_starts_one_on_each_node(self):
        page = (Path(__file__).parents[2] / "docs/mpi.md").read_text(encoding="utf-8")
        self.assertRegex(page, r"YOKE_MPI=off srun --ntasks=\S*NUM_NODES\S* --ntasks-per-node=1 yoke check")

    def test_they_can_be_told_to(self):
        report = self.report(FILL, env={"OMPI_COMM_WORLD_SIZE": "4", "YOKE_MPI": "off"})
        self.assertEqual(report["devices"], ["cpu"])


main()
