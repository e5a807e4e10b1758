"""Stops a campaign that would not try the user's own pass, and so would find nothing in it."""

import ast
from collections.abc import Iterable
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.fuzzing.judging import Judge
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.files import read_text


def check_pass_files(recipe: Recipe) -> None:
    for path in (Path(edit.insert) for edit in recipe.edits if edit.enabled):
        suffix = path.suffix.lower()
        text = read_text(path) if suffix in (".py", ".mlir") else ""
        try:
            ast.parse(text if suffix == ".py" else "")
        except SyntaxError as error:
            raise InputError(f"{path.name}:{error.lineno}: SyntaxError: {error.msg}") from error


def require_applied(recipe: Recipe, judges: Iterable[Judge]) -> None:
    """An added step may follow one that only some formats have, but some model must have had it."""
    judges = list(judges)
    applied = {edit for judge in judges for edit in judge.applied}
    for edit in recipe.edits:
        was_orphan = any(edit.orphan_note() in judge.unapplied for judge in judges)
        if edit.added and edit.enabled and was_orphan and edit not in applied:
            raise InputError(
                f"{edit.step} has not run: no generated model has a step '{edit.after}' for it to "
                "follow."
            )
