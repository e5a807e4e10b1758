"""The folders of the user's that a build's flags and steps give away."""

from pathlib import Path

from passbench.engine.ir.private_text import Redactor
from passbench.engine.pipeline.named_files import named_by_edits, named_by_flags
from passbench.engine.pipeline.recipe import Recipe


def redactor_for(recipe: Recipe, *files: str | Path, prefix: str = "") -> Redactor:
    """It knows the folders of the recipe's files, and of these."""
    named = named_by_flags(recipe.flags) + named_by_edits(recipe.edits)
    paths = (*named.read, *named.written, recipe.compiler, *files)
    return Redactor((Path(path).parent for path in paths), prefix)
