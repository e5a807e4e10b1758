"""Finds the passes that IREE runs on a kernel, by watching it translate that kernel alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from passbench.engine.compiler.dumps import ADAPTOR, MODULE, Run, one_run_a_pass, runs_in
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import flags_for_iree_opt, registered_passes, run_iree_tool
from passbench.engine.pipeline.options import parse_options
from passbench.engine.pipeline.steps import TRANSLATION, Step
from passbench.engine.pipeline.unregistered import BORROWED, LEFT_OUT, with_stand_in
from passbench.engine.storage.cache import key_of
from passbench.engine.storage.leftovers import scratch_folder

TRANSLATING = f"--pass-pipeline=builtin.module(hal.executable({TRANSLATION}))"
VARIANT = "hal.executable/hal.executable.variant"

# These do nothing but run other passes.
_CONTAINERS = re.compile(rf"{ADAPTOR}|iree-hal-translate-.*|iree-\w+-lower-executable-target.*")
_PARENTS = {"spirv.func": "spirv.module/", "vm.func": "vm.module/", "vm.initializer": "vm.module/"}
# The values of options that hold objects, which cannot be read back from text.
_UNREADABLE = ("opaque", "unknown")
_CHANGED = re.compile(r"^// -----// IR Dump After .*?: ([\w-]+)", re.M)
_IDLE = (
    "No wheel can run this pass alone. It changes nothing when IREE compiles this kernel, so it is "
    "left out."
)
_UNKNOWN_REST = (
    "IREE's own run fails at the pass before this one, so the later passes are not known. IREE "
    "translates whatever gets here."
)


def key_of_passes(configured: str, flags: Sequence[str]) -> str:
    return key_of("kernel passes", configured, tuple(flags))


def find_passes(emit: Listener, configured: str, flags: Sequence[str]) -> list[Step]:
    """A worker's task: the steps, without ids."""
    if configured.count("hal.executable.variant ") > 1:
        raise ModelError("A kernel that is compiled for several devices cannot be stepped through.")
    log, failed = _log_of(configured, flags, "--mlir-print-ir-before-all")
    runs = runs_in(log)
    if not runs:
        raise ModelError(f"IREE cannot read this kernel alone: {log.partition('error: ')[2][:300]}")
    steps = [_step_of(run) for run in _passes_among(runs)]
    if absent := {step.name for step in steps} - registered_passes():
        log = _log_of(configured, flags, "--mlir-print-ir-after-change")[0]
        idle = absent - set(_CHANGED.findall(log))
        steps = [
            _absent(step, step.name in idle) if step.name in absent else step for step in steps
        ]
    if failed:
        rest = Step("", TRANSLATION, anchors=("hal.executable",), locked=_UNKNOWN_REST)
        steps.append(replace(rest, runner=BORROWED))
    return steps


def _log_of(configured: str, flags: Sequence[str], printing: str) -> tuple[str, bool]:
    with scratch_folder() as folder:
        (source := Path(folder) / "kernel.mlir").write_text(configured, "utf-8")
        done = run_iree_tool(
            "iree-opt",
            str(source),
            *flags_for_iree_opt(flags),
            TRANSLATING,
            printing,
            "--mlir-print-ir-after-all",
            "--mlir-disable-threading",
            "--mlir-print-ir-module-scope",
            "--mlir-print-skip-regions",
        )
    return done.stderr, bool(done.returncode)


def _passes_among(runs: list[Run]) -> Iterator[Run]:
    for run in one_run_a_pass(runs):
        if _CONTAINERS.fullmatch(run.name):
            yield from _passes_among(run.inner)
        else:
            yield run


def _step_of(run: Run) -> Step:
    options = tuple(each for each in parse_options(run.options) if each[1] not in _UNREADABLE)
    if run.op == "hal.executable.variant":
        path = VARIANT
    elif run.op == MODULE:
        path = f"{VARIANT}/{MODULE}"
    else:
        path = f"{VARIANT}/{MODULE}/{_PARENTS.get(run.op, '')}{run.op}"
    return Step("", run.name, options, (path,))


def _absent(step: Step, is_idle: bool) -> Step:
    step = with_stand_in(step)
    is_costly = step.runner == BORROWED
    return replace(step, runner=LEFT_OUT, locked=_IDLE) if is_idle and is_costly else step
