"""torch-mlir's lit tests, opened as the window opens them, with the passes of their RUN lines.

python -m tests.benchmarks.lit_tests CHECKOUT [--every N] [PATTERN]
"""

import argparse
import re
import subprocess
from pathlib import Path

from passbench.engine import Control, PassbenchError, Recipe, build, open_model
from passbench.engine.jobs.nursery import forking
from passbench.engine.model.lit_cases import cases_in
from passbench.engine.pipeline.hazards import hazards_in
from passbench.engine.pipeline.pass_lists import own_steps
from passbench.engine.pipeline.run_lines import pass_lists_in
from tests.models.batched_suite import print_counts, verdict_on_error
from tests.reference import program

RUNS = "runs"
FAILS_AS_MEANT = "fails as meant"
OPT_FAILS_TOO = "torch-mlir-opt fails too"
ERROR_MISSED = "error missed"
NO_PASSES = "no passes"
NEEDS_TRUST = "needs trust"
VERDICTS = (
    *(RUNS, FAILS_AS_MEANT, OPT_FAILS_TOO),
    *(ERROR_MISSED, NO_PASSES, NEEDS_TRUST, "refused", "crashed"),
)
_EXPECTED_ERROR = re.compile(r"expected-error.*?\{\{(.*)\}\}")
_SECONDS = 120
_SLOW_IMPORTS = (
    "passbench.engine.frontends.mlir.reader",
    "passbench.engine.trace.resuming",
    "torch_mlir.dialects.torch",
    "torch_mlir.passmanager",
)


def verdicts_on(file, name, every):
    """For each RUN line: of the first case, and with `every` of one in so many after it."""
    text = file.read_text()
    cases = cases_in(text)
    chosen = cases[::every] if every else cases[:1]
    if not (runs := pass_lists_in(text, file)):
        yield name, NO_PASSES, ""
    for number, passes in enumerate(runs, 1):
        for case in chosen:
            label = f"{name}, RUN line {number}, case {case.number}"
            yield label, *_verdict_on(file, case, passes.in_recipe(Recipe()))


def _verdict_on(file, case, recipe):
    if hazard := next(hazards_in(recipe), ""):
        return NEEDS_TRUST, hazard
    expected = _EXPECTED_ERROR.findall(case.text)
    errors = _errors_of(file, case, recipe)
    if _meets(expected, errors):
        return FAILS_AS_MEANT if expected else RUNS, ""
    if not _meets(expected, _errors_of_opt(case, recipe)):
        return OPT_FAILS_TOO, errors
    return verdict_on_error(errors) if errors else ERROR_MISSED, errors


def _meets(expected, errors):
    """They have one of the expected messages, or are empty if none is expected."""
    if not expected:
        return not errors
    # A regular expression in a message starts with two braces.
    return any(message.partition("{{")[0] in errors for message in expected)


def _errors_of(file, case, recipe):
    try:
        trace = build(open_model(file, case=case.number), recipe, Control(timeout=_SECONDS))
    except PassbenchError as error:
        return str(error)
    said = (each for result in trace.results for each in result.diagnostics)
    return "\n".join(each.detail or each.message for each in said if each.severity == "error")


def _errors_of_opt(case, recipe):
    """The checkout may be of another day than the installed wheel."""
    options = ["--allow-unregistered-dialect"]
    if recipe.passes.startswith("builtin.module("):
        options.append(f"--pass-pipeline={recipe.passes}")
    else:
        for step in own_steps(recipe.passes):
            settings = " ".join(f"{name}={value}" for name, value in step.options)
            options.append(f"--{step.name}={settings}")
    command = [program("torch-mlir-opt"), *options]
    done = subprocess.run(command, input=case.text, capture_output=True, text=True)
    return done.stderr if done.returncode or "error:" in done.stderr else ""


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("checkout", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--every", type=int, help="take one case of so many, not only the first")
    options = parser.parse_intermixed_args()
    folder = options.checkout / "test"
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.mlir"))
    if not names:
        parser.error(f"{folder} has no lit tests.")
    with forking(_SLOW_IMPORTS):
        verdicts = (
            verdict
            for name in names
            if re.search(options.pattern, name)
            for verdict in verdicts_on(folder / name, name, options.every)
        )
        print_counts(verdicts, lambda name: name.partition("/")[0], VERDICTS, "Folder")


if __name__ == "__main__":
    main()
