"""A read-only trace from a compiler that has only its tools: the log of its dumps."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import compiler_program
from passbench.engine.jobs.worker import call
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.planner.planning import plan
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import replacing
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.building import build
from passbench.engine.trace.trust import require_trust

_DUMPING = (
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
    "--mlir-disable-threading",
    "--mlir-elide-elementsattrs-if-larger=16",
    "--mlir-elide-resource-strings-if-larger=16",
)
_FIRST_BYTES = 1 << 20


def gives_only_dumps(compiler: str) -> bool:
    return bool(compiler) and not toolchains.find(compiler).has_bindings


def write_dumps(model: Model, recipe: Recipe, log: Path, control: Control) -> None:
    """The installed IREE imports the model. A pass that fails is the log's last."""
    ours = replace(recipe, compiler="", microkernels=False)
    pipeline = plan(model, ours, control).pipeline
    importing = pipeline.phases[0]
    own = {step.id for step in importing.walk()}
    rest = replace(ours, edits=tuple(edit for edit in ours.edits if edit.step not in own))
    if rest != rest.unedited() or ours.passes is not None:
        raise InputError(f"{recipe.compiler} has only IREE's tools, so it takes no edits.")
    # Its passes cannot be left out one by one, and const-eval is among them.
    require_trust(model)
    with scratch_folder() as folder:
        source = Path(folder) / "model.mlir"
        last = importing.steps[-1].id
        build(model, ours, control.quietly(), until=last, save_ir=source).raise_if_failed()
        with toolchains.using(recipe.compiler):
            call(run_with_dumps, source, pipeline.flags, log, control=control, yields=True)


def run_with_dumps(emit: Listener, source: Path, flags: tuple[str, ...], log: Path) -> None:
    """A worker's task."""
    command = [str(compiler_program("iree-compile")), str(source), *flags, *_DUMPING]
    with tempfile.TemporaryFile() as said:
        try:
            nothing = subprocess.DEVNULL
            subprocess.run(
                [*command, f"-o={os.devnull}"],
                stdin=nothing,
                stdout=nothing,
                stderr=said,
                check=False,
            )
        except OSError as error:
            raise InputError(f"{command[0]} does not start: {error.strerror}.") from error
        said.seek(0)
        if b" IR Dump " not in (start := said.read(_FIRST_BYTES)):
            cause = start.decode(errors="replace").strip().partition("\n")[0][:300]
            raise ModelError(f"{command[0]} ran no pass: {cause or 'It said nothing.'}")
        said.seek(0)
        with replacing(log) as file:
            shutil.copyfileobj(said, file)
