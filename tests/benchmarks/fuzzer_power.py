"""What today's fuzzer finds in an older commit, whose faults are known.

    python -m tests.benchmarks.fuzzer_power COMMIT FOLDER [options of `fuzz`]

The commit's tree gets today's fuzzer and worker processes, and keeps its own front ends, passes and
check. Each wrong model that this finds is then checked with today's code too.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from passbench.engine import Recipe, build, check, open_model
from passbench.engine.model.arrays import load_arrays

ROOT = Path(__file__).parents[2]
TODAYS = ("engine/fuzzing", "engine/jobs", "engine/compiler/torch_private.py")
CAMPAIGN = """
import json, sys
from pathlib import Path
from passbench.engine import Recipe
from passbench.engine.fuzzing import campaign, judging
from passbench.engine.trace.building import attempt

# It clears fields that an older recipe may lack, and that are not set here.
campaign.for_any_model = lambda recipe: recipe
# An older build always keeps its IR.
judging.attempt = lambda *arguments, keeps_ir: attempt(*arguments)
formats, seed, budget, precision, folder = json.loads(sys.argv[1])
cases = campaign.Campaign(tuple(formats), seed, budget=budget)
print(campaign.fuzz(cases, Recipe(precision=precision), Path(folder)))
"""


def lay_out(commit, tree):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tree, filter="data")
    for path in TODAYS:
        if (ROOT / path).is_dir():
            shutil.copytree(ROOT / path, tree / path, dirs_exist_ok=True)
        else:
            shutil.copy(ROOT / path, tree / path)


def is_right_today(fault, folder, precision):
    trace = build(open_model(folder / fault["model"]), Recipe(precision=precision))
    return check(trace, load_arrays([folder / fault["inputs"]])).matches


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("commit")
    parser.add_argument("folder", type=lambda path: Path(path).absolute())
    parser.add_argument("--from", dest="formats", action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=float, default=3600)
    parser.add_argument("--precision", default="")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(given.commit, Path(scratch, "passbench"))
        settings = [given.formats, given.seed, given.budget, given.precision, str(given.folder)]
        environment = os.environ | {"PYTHONPATH": scratch}
        command = [sys.executable, "-c", CAMPAIGN, json.dumps(settings)]
        subprocess.run(command, cwd=scratch, env=environment, check=True)
    for fault in json.loads((given.folder / "report.json").read_text())["faults"]:
        if fault["kind"] == "wrong":
            today = "right" if is_right_today(fault, given.folder, given.precision) else "NOT right"
            print(f"{fault['model']} ({', '.join(fault['ops'])}): {today} today")


if __name__ == "__main__":
    main()
