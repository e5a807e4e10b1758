"""A bug report that someone without Passbench can act on."""

import platform
import shlex
import zipfile
from pathlib import Path

from passbench.engine.blame.reduction import Reduction
from passbench.engine.blame.reproduction import Reproduction, reproduce
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import replacing
from passbench.engine.storage.leftovers import scratch_folder

_PACKAGES = (
    "iree-base-compiler",
    "iree-base-runtime",
    "onnx",
    "onnxruntime",
    "torch-mlir",
    "passbench",
)


def save_bundle(reduction: Reduction, path: Path, control: Control) -> bool:
    """Write a ZIP archive. Returns whether its commands were seen to show the fault."""
    with scratch_folder() as name:
        folder = Path(name)
        model = folder / f"model{reduction.suffix}"
        model.write_bytes(reduction.data)
        with toolchains.using(reduction.recipe.compiler):
            found = reproduce(reduction, model, control)
        script = "".join(f"{shlex.join(command)}\n" for command in found.commands)
        (folder / "reproduce.sh").write_text(f"#!/bin/sh\nset -ex\n{script}", "utf-8")
        report = _report(reduction, found, script).replace(f"{folder}/", "")
        (folder / "README.md").write_text(report, "utf-8")
        save_recipe(reduction.recipe, folder / "pipeline.toml")
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for member in sorted(folder.iterdir()):
                archive.write(member, member.name)
    return found.confirmed


def _report(reduction: Reduction, found: Reproduction, script: str) -> str:
    status = (
        "These commands were run, and show it:"
        if found.confirmed
        else "These commands were run, and do not show it. It takes Passbench and pipeline.toml."
    )
    versions = "".join(
        f"- {name} {toolchains.version_of(reduction.recipe.compiler, name)}\n" for name in _PACKAGES
    )
    messages = "\n".join(each.detail or each.message for each in found.diagnostics[:3])
    compiler = f"\n## What the compiler says\n\n```\n{messages}\n```\n" if messages else ""
    return (
        f"# {reduction.fault.kind.capitalize()} at {reduction.nodes[-1]}\n\n"
        f"```\n{reduction.fault.message}\n```\n\n{reduction.privacy}\n\n"
        f"## To reproduce\n\n{status}\n\n```sh\n{script}```\n\n"
        f"## Versions\n\n{versions}- Python {platform.python_version()} on {platform.platform()}\n"
        f"{compiler}"
    )
