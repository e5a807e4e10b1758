import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).with_name("benchmarks")


def test_every_benchmark_can_be_imported():
    """Nothing else runs them. In another process, since some load the compiler."""
    modules = [f"tests.benchmarks.{file.stem}" for file in sorted(FOLDER.glob("*.py"))]
    command = [sys.executable, "-c", f"import {', '.join(modules)}"]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
