"""What the tests of yoke run share."""

import json
import subprocess
import time

from support import YOKE, Case, environment, words

HEAT = "--preset heat --steps 1"
ENDLESS = "stencil --shape 64x64 --preset heat --steps 100000000000"


def chain(vertices):
    return "".join(f"{v} {v + 1}\n" for v in range(1, vertices))


def random_job(draw, lines, names):
    """Lines that read and overwrite a few files. The first of `names` must exist beforehand."""
    made, job = names[:1], []
    for _ in range(lines):
        output = draw.choice(names)
        if draw.random() < 0.25:
            job.append(f"fill --shape 12x12 --random {draw.randrange(3)} -o {output}")
        else:
            others = [name for name in made if name != output]
            forcing = f" --forcing {draw.choice(others)}" if others and draw.random() < 0.3 else ""
            job.append(f"stencil {draw.choice(made)} {HEAT}{forcing} -o ./{output}")
        made = sorted({*made, output})
    return job


class JobCase(Case):
    def write_job(self, lines):
        self.write("jobs", "".join(line + "\n" for line in lines))

    def run_job(self, lines, options="", **more):
        self.write_job(lines)
        return self.run_yoke("run jobs", options, **more)

    def objects(self, lines, options="", **more):
        """The records that --json prints, by line."""
        output = self.run_job(lines, options + " --json", **more).stdout
        return sorted(map(json.loads, output.splitlines()), key=lambda record: record["line"])

    def statuses(self, lines, options="", **more):
        return [record["status"] for record in self.objects(lines, options, **more)]

    def records(self):
        return [json.loads(line) for line in (self.folder / "r.jsonl").read_bytes().splitlines()]

    def arrays(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("[!.]*.npy")}

    def start(self, arguments, **options):
        options = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "env": environment(),
            **options,
        }
        process = subprocess.Popen([YOKE, *words([arguments])], cwd=self.folder, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def await_records(self, count, process):
        results = self.folder / "r.jsonl"
        while process.poll() is None and not (
            results.exists() and results.read_bytes().count(b"\n") >= count
        ):
            time.sleep(0.0002)
