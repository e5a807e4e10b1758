"""Calls a misspelt pass unknown. Only one that exists can need trust."""

import os
from pathlib import Path

from passbench.engine.compiler.in_worker import pass_names
from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import PASSES
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.pipeline import file, pass_files
from passbench.engine.pipeline.hazards import UntrustedRecipe, did_you_mean, unlisted_passes
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.planner.catalog import pass_catalog
from passbench.engine.storage.cache import Cache, key_of


def load_recipe(path: str | os.PathLike[str], *, trust: bool = False) -> Recipe:
    """Raises InputError, naming the file and the cause, if it is not a pipeline file.

    Without `trust`, one that could run a program or reach other files raises UntrustedError.
    """
    try:
        return file.load_recipe(path, trust=trust)
    except UntrustedRecipe as error:
        if complaint := unknown_pass_in(error.recipe, Path(path).name):
            raise InputError(complaint) from None
        raise


def unknown_pass_in(recipe: Recipe, source: str) -> str:
    """A sentence that starts with `source`, or nothing. Another IREE is not asked for its own."""
    if recipe.compiler:
        return ""
    ours = {*PASSES, *pass_files.offered_passes()}
    names = [name for name in unlisted_passes(recipe) if name not in ours]
    names = [name for name in names if name not in pass_catalog()]
    if not names:
        return ""
    unknown: list[str] = Cache.default().remembered(
        key_of("unregistered", names),
        lambda: call(pass_names.unregistered_among, names, control=Control()),
    )
    if not unknown:
        return ""
    hint = did_you_mean(unknown[0], (*pass_catalog(), *ours))
    return f"{source} has an unknown pass, {unknown[0]}.{hint}"
