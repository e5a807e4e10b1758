"""Finds what in a recipe could run a program, load a plugin, or read or write files."""

import re
from collections.abc import Iterator

from passbench.engine.errors import UntrustedError
from passbench.engine.pipeline.recipe import Recipe

# Words in the names of flags, passes and their options.
_RISKY = re.compile(
    r"(?<![a-z])(?:artifacts|bitcode|command|dir|directory|dump|export|file|filename|import|library"
    r"|listing|module-to-binary|paths?|plugin|ptxas|reproducer|snapshot|splat-parameters"
    r"|parameter-splat|substitut\w+|toolkit|link-module)(?![a-z])|-(?:to|from|with)(?:=|$)"
)
# LLVM has thousands of flags of its own, and no naming by which to tell the harmless ones.
_KNOWN = ("--iree-", "--mlir-")
# With this, a script can run any pass with any options.
_RUNS_PASSES = "apply_registered_pass"


def refuse_hazards(recipe: Recipe, name: str) -> None:
    """`name` is that of the file that holds the recipe."""
    if hazard := next(hazards_in(recipe), ""):
        raise UntrustedError(f"{name} could run code or reach other files: it has {hazard}.")


def hazards_in(recipe: Recipe) -> Iterator[str]:
    """Each completes the sentence "It has ..."."""
    for flag in recipe.flags:
        if not flag.startswith(_KNOWN) or _RISKY.search(flag.lower()):
            yield f"the flag {flag}"
    for edit in recipe.edits:
        # A value is searched too, as it may hold further options or passes.
        for text in (edit.insert, *(f"{name}={value}" for name, value in edit.options)):
            if _RISKY.search(text.lower()):
                yield f"{text} in the step {edit.step}"
    yield from (f"code for the kernel {kernel.name}" for kernel in recipe.kernels if kernel.source)
    if _RUNS_PASSES in recipe.transform_script + recipe.tuning_spec:
        yield "a script that runs passes"
