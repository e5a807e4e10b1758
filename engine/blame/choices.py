"""Finds the user's edits and flags that cause a fault."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from passbench.engine.blame.bisection import minimal_subset
from passbench.engine.blame.prober import Observation, Prober
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.recipe import Edit, KernelEdit, Recipe
from passbench.engine.trace.remedies import remedy_for


@dataclass(frozen=True)
class Choice:
    """One item of one of a recipe's fields."""

    field: str
    item: str | Edit | KernelEdit | tuple[str, str]

    def __str__(self) -> str:
        if isinstance(self.item, Edit):
            return f"{self.item.step} ({self.item.describe()})"
        if isinstance(self.item, KernelEdit):
            return f"the edit of {self.item.name}"
        if isinstance(self.item, tuple):
            return f"the candidate {self.item[1]} of '{self.item[0]}'"
        return self.item if self.field == "flags" else f"the {self.field.replace('_', ' ')}"


def choices_in(recipe: Recipe) -> list[Choice]:
    plain, found = replace(recipe.unedited(), flags=()), []
    for name in (field.name for field in fields(recipe)):
        if (value := getattr(recipe, name)) != getattr(plain, name):
            found += [Choice(name, item) for item in ([value] if isinstance(value, str) else value)]
    return found


def without(recipe: Recipe, choices: Sequence[Choice]) -> Recipe:
    for choice in choices:
        value = getattr(recipe, choice.field)
        left = "" if isinstance(value, str) else tuple(x for x in value if x != choice.item)
        recipe = replace(recipe, **{choice.field: left})  # type: ignore[arg-type]
    return recipe


def are_in_kernels(choices: Sequence[Choice]) -> bool:
    """Whether there are some, and they all act only on the code of kernels."""

    def is_in_kernel(choice: Choice) -> bool:
        if isinstance(choice.item, Edit):
            return bool(scope_of(choice.item.step))
        return choice.field in ("kernels", "tuning_spec")

    return bool(choices) and all(map(is_in_kernel, choices))


def own_step_of(choices: Sequence[Choice]) -> str | None:
    """The step that the only choice adds or gives options, if it does."""
    edit = choices[0].item if len(choices) == 1 else None
    if not isinstance(edit, Edit) or not edit.enabled:
        return None
    only_has_options = bool(edit.options) and not edit.after
    return edit.step if edit.added or only_has_options else None


def blamed_choices(prober: Prober) -> list[Choice]:
    """None are to blame if the fault is there without them all.

    What a retry has added to the recipe is never among them, as each probe gets it back.
    """
    recipe = prober.check.trace.recipe
    every = choices_in(recipe)

    def has_fault(kept: list[Choice]) -> bool:
        chosen = without(recipe, [choice for choice in every if choice not in kept])
        title = f"With {len(kept)} of the {len(every)} edits and flags"
        return prober.fault.is_like(_after_retries(prober, chosen, title).fault)

    return minimal_subset(every, has_fault) if every and not has_fault([]) else []


def _after_retries(prober: Prober, recipe: Recipe, title: str) -> Observation:
    seen = prober.of_recipe(recipe, title)
    remedy = remedy_for(seen.trace) if seen.trace else None
    if remedy and any(each not in choices_in(recipe) for each in choices_in(remedy.recipe)):
        return _after_retries(prober, remedy.recipe, title)
    return seen
