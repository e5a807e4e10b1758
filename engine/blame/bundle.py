"""A bug report that someone without Passbench can act on."""

import platform
import shlex
import zipfile
from pathlib import Path

from passbench.engine.blame.reduction import Reduction
from passbench.engine.blame.reproduction import Reproduction, reproduce
from passbench.engine.ir.private_text import without_weights
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.pipeline.private_paths import redactor_for
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import replacing
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.storage.own_ir import note_own_ir

_PACKAGES = (
    "iree-base-compiler",
    "iree-base-runtime",
    "onnx",
    "onnxruntime",
    "torch-mlir",
    "passbench",
)
_TEXTS = (".md", ".mlir", ".toml")


def save_bundle(reduction: Reduction, path: Path, control: Control) -> bool:
    """Write a ZIP archive. Returns whether its commands were seen to show the fault."""
    with scratch_folder() as name:
        folder = Path(name)
        model = folder / f"model{reduction.suffix}"
        model.write_bytes(reduction.data)
        with toolchains.using(reduction.recipe.compiler):
            found = reproduce(reduction, model, control)
        redacted = redactor_for(reduction.recipe, model)
        script = "".join(f"{shlex.join(map(redacted, words))}\n" for words in found.commands)
        (folder / "reproduce.sh").write_text(f"#!/bin/sh\nset -ex\n{script}", "utf-8")
        (folder / "README.md").write_text(_report(reduction, found, script), "utf-8")
        save_recipe(reduction.recipe, folder / "pipeline.toml")
        for text in (each for each in folder.iterdir() if each.suffix in _TEXTS):
            data = redacted(text.read_text("utf-8", "replace")).encode()
            text.write_bytes(data)
            if text.suffix == ".mlir":
                note_own_ir(data)
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for member in sorted(folder.iterdir()):
                archive.write(member, member.name)
    return found.confirmed


def _report(reduction: Reduction, found: Reproduction, script: str) -> str:
    status = "These commands were run, and show it:"
    if not found.confirmed:
        needed = "the data that is left out" if reduction.own else "Passbench and pipeline.toml"
        status = f"These commands were run, and do not show it. It takes {needed}."
    versions = "".join(
        f"- {name} {toolchains.version_of(reduction.recipe.compiler, name)}\n" for name in _PACKAGES
    )
    messages = "\n".join(each.detail or each.message for each in found.diagnostics[:3])
    compiler = f"\n## What the compiler says\n\n```\n{messages}\n```\n" if messages else ""
    # With `own`, it is what the model with the user's data gave, and may quote that.
    fault = without_weights(reduction.fault.message)
    return (
        f"# {reduction.fault.kind.capitalize()} at {reduction.nodes[-1]}\n\n"
        f"```\n{fault}\n```\n\n{reduction.privacy}\n\n"
        f"## To reproduce\n\n{status}\n\n```sh\n{script}```\n\n"
        f"## Versions\n\n{versions}- Python {platform.python_version()} on {platform.platform()}\n"
        f"{compiler}"
    )
