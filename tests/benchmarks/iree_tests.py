"""IREE's end-to-end tests for the CPU, through the default recipe and `check`, by folder.

python -m tests.benchmarks.iree_tests CHECKOUT [PATTERN]
"""

import argparse
import re
import sys
from pathlib import Path

from passbench.engine import Control, PassbenchError, Recipe, build, check, open_model
from passbench.engine.checks.own_tests import CheckOfTests
from passbench.engine.checks.verdict import Verdict
from tests.models.batched_suite import (
    FELL_BACK,
    fallback_of,
    print_counts,
    quick_workers,
    verdict_on_error,
)

_SUITE = re.compile(r"^iree_check_single_backend_test_suite\((.*?)^\)", re.MULTILINE | re.DOTALL)
_SOURCES = re.compile(r'\bSRCS((?:\s+"[^"]*")+)')
_FOR_THE_CPU = re.compile(r'\bTARGET_BACKEND\s+"llvm-cpu"')
_SECONDS = 600


def tests_in(folder):
    """The files that its CMake lists check on `llvm-cpu`. Generated ones may not be there."""
    files = set()
    for listing in folder.glob("*/CMakeLists.txt"):
        for suite in filter(_FOR_THE_CPU.search, _SUITE.findall(listing.read_text())):
            sources = _SOURCES.search(suite)[1].replace('"', "").split()
            files |= {listing.with_name(Path(each).name) for each in sources}
    return sorted(files)


def verdict_on(file):
    """With the reason. The tests are trusted, as some hold IR of IREE's later phases."""
    try:
        trace = build(open_model(file, trust=True), Recipe(), Control(timeout=_SECONDS))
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
        verdicts = ((name, *verdict_on(folder / name)) for name in names)
        print_counts(verdicts, lambda name: name.partition("/")[0], heading="Folder")


if __name__ == "__main__":
    main()
