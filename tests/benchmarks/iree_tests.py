"""IREE's end-to-end tests for the CPU, through the default recipe and `check`, by folder.

python -m tests.benchmarks.iree_tests CHECKOUT [PATTERN]
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from passbench.engine import Control, PassbenchError, Recipe, build, check, open_model
from passbench.engine.checks.own_tests import CheckOfTests
from passbench.engine.checks.verdict import Verdict
from tests.models.batched_suite import (
    FELL_BACK,
    VERDICTS,
    fallback_of,
    print_counts,
    quick_workers,
    verdict_on_error,
)
from tests.reference import program

NEEDS_ITS_FLAGS = "right with its flags"
UNREADABLE = "iree-opt cannot read it"
_SUITE = re.compile(r"^iree_check_single_backend_test_suite\((.*?)^\)", re.MULTILINE | re.DOTALL)
_SECONDS = 600


def tests_in(folder):
    """The files that its CMake lists check on `llvm-cpu`, each with its first suite's flags.

    Generated ones may not be there.
    """
    files = {}
    for listing in sorted(folder.glob("*/CMakeLists.txt")):
        for suite in _SUITE.findall(listing.read_text()):
            if _values_of("TARGET_BACKEND", suite) == ["llvm-cpu"]:
                flags = [f for f in _values_of("COMPILER_FLAGS", suite) if "target-cpu" not in f]
                for source in _values_of("SRCS", suite):
                    files.setdefault(listing.with_name(Path(source).name), tuple(flags))
    return files


def _values_of(keyword, suite):
    found = re.search(rf'\b{keyword}((?:\s+"[^"]*")+)', suite)
    return re.findall(r'"([^"]*)"', found[1]) if found else []


def verdict_on(file, flags):
    """With the reason. A test may be of one of its suite's flags, and so fail without them."""
    verdict, reason = _verdict_with(file, Recipe())
    if verdict in ("right", FELL_BACK):
        return verdict, reason
    if not _iree_reads(file):
        return UNREADABLE, reason
    if flags and _verdict_with(file, Recipe(flags=flags))[0] == "right":
        return NEEDS_ITS_FLAGS, f"{' '.join(flags)}. Without them: {reason}"
    return verdict, reason


def _verdict_with(file, recipe):
    """The tests are trusted, as some hold IR of IREE's later phases."""
    try:
        trace = build(open_model(file, trust=True), recipe, Control(timeout=_SECONDS))
        trace.raise_if_failed()
        result = check(trace, control=Control(timeout=_SECONDS))
    except PassbenchError as error:
        return verdict_on_error(error), str(error)
    if result.verdict is Verdict.FAILS:
        return verdict_on_error(result), str(result)
    if result.verdict is Verdict.DIFFERS:
        return "wrong", str(result)
    if not (isinstance(result, CheckOfTests) and result.matches):
        return "refused", f"No expectation was judged. {result}"
    if fallback := fallback_of(trace):
        return FELL_BACK, f"{fallback}. {result}"
    return "right", str(result)


def _iree_reads(file):
    """The checkout may be of another day than the installed wheel."""
    return subprocess.run([program("iree-opt"), file], capture_output=True).returncode == 0


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("checkout", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    options = parser.parse_args()
    folder = options.checkout / "tests" / "e2e"
    if not (files := tests_in(folder)):
        parser.error(f"{folder} lists no tests.")
    names = []
    for file in files:
        name = file.relative_to(folder).as_posix()
        if not file.exists():
            print(f"{name} is left out, until IREE's script has generated it.", file=sys.stderr)
        elif re.search(options.pattern, name):
            names.append(name)
    with quick_workers("jax"):
        verdicts = ((name, *verdict_on(folder / name, files[folder / name])) for name in names)
        columns = (*VERDICTS, NEEDS_ITS_FLAGS, UNREADABLE)
        print_counts(verdicts, lambda name: name.partition("/")[0], columns, "Folder")


if __name__ == "__main__":
    main()
