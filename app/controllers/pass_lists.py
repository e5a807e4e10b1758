"""Switches a tab between IREE's pipeline and a list of passes of the user's own."""

from dataclasses import replace
from functools import partial

from passbench.app.controllers.context import Context
from passbench.engine.pipeline.hazards import hazards_in
from passbench.engine.pipeline.pass_lists import PassList
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.planner.unknown_passes import unknown_pass_in
from passbench.ui.shell.recipe_dialogs import PassListDialog


def install(tab: Context) -> None:
    document = tab.session.document
    add = tab.page.commands.add

    def ask() -> None:
        PassListDialog(tab.page, document.recipe).ask(partial(document.change, "Pass List"))

    def empty() -> None:
        document.change("Pass List", PassList("").in_recipe(document.recipe))

    def use_irees() -> None:
        document.change("Pass List", replace(document.recipe.unedited(), passes=None))

    add("pass_list", "pass list", "Choose the &Passes…", ask, button="Passes…")
    add("no_passes", "pass list", "Start from an &Empty Pass List", empty)
    has_own = document.when(lambda: document.recipe.passes is not None)
    add("irees_passes", "pass list", "Use &IREE's Pipeline", use_irees, enabled=has_own)


def use_pass_list(tab: Context, passes: PassList, source: str) -> None:
    """One from a file or the clipboard. `source` starts a sentence on why it needs trust."""
    document = tab.session.document

    def use() -> None:
        document.change("Pass List", passes.in_recipe(document.recipe))

    recipe = passes.in_recipe(Recipe())
    if complaint := unknown_pass_in(recipe, source):
        tab.page.banner.show_error(complaint)
    elif hazard := next(hazards_in(recipe), ""):
        message = f"{source} has {hazard}, which Passbench does not know to be harmless."
        tab.page.banner.offer(message, "Trust and Use", use)
    else:
        use()
