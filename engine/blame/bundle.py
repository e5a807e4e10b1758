"""A bug report that someone without Passbench can act on."""

import shlex
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.blame.issue_text import issue_text
from passbench.engine.blame.reduction import Reduction
from passbench.engine.blame.reproduction import Command, reproduce
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.pipeline.private_paths import redactor_for
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import replacing
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.storage.own_ir import note_own_ir

_TEXTS = (".mlir", ".toml")


@dataclass(frozen=True)
class BugReport:
    """`text` is Markdown. It is `confirmed` if its commands were seen to show the fault."""

    text: str
    confirmed: bool


def bug_report(reduction: Reduction, control: Control, archive: Path | None = None) -> BugReport:
    """It runs the report's commands. The ZIP `archive` gets the text and all their files."""
    with scratch_folder() as name:
        folder = Path(name)
        model = folder / f"model{reduction.suffix}"
        model.write_bytes(reduction.data)
        with toolchains.using(reduction.recipe.compiler):
            found = reproduce(reduction, model, control)
        redacted = redactor_for(reduction.recipe, model)

        def public(commands: list[Command]) -> list[Command]:
            """Word by word, since quotes would hide where a path with spaces ends."""
            return [[redacted(word) for word in words] for words in commands]

        alone = tuple(map(redacted, found.pass_input.command))
        found = replace(
            found,
            commands=public(found.commands),
            from_text=public(found.from_text),
            pass_input=replace(found.pass_input, command=alone),
        )
        report = BugReport(redacted(issue_text(reduction, found)), found.confirmed)
        if not archive:
            return report
        script = "".join(f"{shlex.join(words)}\n" for words in found.commands)
        (folder / "reproduce.sh").write_text(f"#!/bin/sh\nset -ex\n{script}", "utf-8")
        (folder / "README.md").write_text(report.text, "utf-8")
        save_recipe(reduction.recipe, folder / "pipeline.toml")
        for text in (each for each in folder.iterdir() if each.suffix in _TEXTS):
            data = redacted(text.read_text("utf-8", "replace")).encode()
            text.write_bytes(data)
            if text.suffix == ".mlir":
                note_own_ir(data)
        _zip(folder, archive)
    return report


def save_bundle(reduction: Reduction, path: Path, control: Control) -> bool:
    """Write a ZIP archive. Returns whether its commands were seen to show the fault."""
    return bug_report(reduction, control, path).confirmed


def _zip(folder: Path, path: Path) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in sorted(folder.iterdir()):
            archive.write(member, member.name)
