"""Finds what in a recipe is not known to be harmless: it might run a program or reach a file."""

import difflib
import re
from collections.abc import Iterable, Iterator

from passbench.engine.errors import UntrustedError
from passbench.engine.pipeline import harmless
from passbench.engine.pipeline.harmless_ir import unlisted_attribute_or_type
from passbench.engine.pipeline.options import parse_options
from passbench.engine.pipeline.pass_lists import own_steps
from passbench.engine.pipeline.recipe import Recipe

CONST_EVAL = "iree-consteval-jit-globals"

# The value of each of these is a pipeline of passes.
_PIPELINE_FLAG = "--iree-preprocessing-pass-pipeline"
_PIPELINE_OPTIONS = ("pipeline", "default-pipeline", "op-pipelines")

# No path, no MLIR attribute, and nothing that a shell or MLIR's option parser would split.
_WORD = r"[\w.,:+=@*\[\]-]*"
_OPTION_VALUE = re.compile(rf"{_WORD}( {_WORD})*|\{{{_WORD}( {_WORD})*\}}")
_PIPELINE_ITEM = re.compile(
    r"[\w.]+\s*\(|[),\s]"
    r"|(?P<name>[\w-]+)(?:\{(?P<options>(?:[\w .,:+=@*-]|\{[\w.,-]*\})*)\})?"
)
# A script can run any pass through these, and an escape could spell them.
_RUNS_PASSES = ("apply_registered_pass", "pass_pipeline", "\\")
# With these, it can put ops of its own into the model.
_BRINGS_CODE = ("import_symbol", "deserialize_module", "structured.replace", "pdl_patterns")
_OF_SCRIPTS = re.compile(r"[#!]transform\b|\bmemref\b")
_PIPELINE_ATTRIBUTE = re.compile(
    r'#(?:util\.preprocessing|iree_codegen\.pass)_pipeline(?:<"(?P<passes>[^"]*)">)?'
)
# By its mark in IR of the generic form, what else a pass would carry out.
_ORDERS = {
    '"transform.apply_registered_pass"': "a script that can run passes",
    "iree_codegen.tuning_spec_mlirbc": "a script in bytecode",
    "static_library_output": "the path of a library to write",
}


class UntrustedRecipe(UntrustedError):
    def __init__(self, message: str, recipe: Recipe) -> None:
        super().__init__(message)
        self.recipe = recipe


def refuse_hazards(recipe: Recipe, name: str) -> None:
    """`name` is that of the file that holds the recipe."""
    if hazard := next(hazards_in(recipe), ""):
        message = f"{name} could run code or reach other files: it has {hazard}."
        raise UntrustedRecipe(message, recipe)


def unlisted_passes(recipe: Recipe) -> list[str]:
    """The names that it gives for passes, at any depth, and that are not those of harmless ones."""
    steps = own_steps(recipe.passes or "")
    options = [option for each in steps for option in each.options]
    options += [option for each in recipe.edits for option in each.options]
    pipelines = [value.strip("{}") for name, value in options if name in _PIPELINE_OPTIONS]
    pipelines += [f.partition("=")[2] for f in recipe.flags if f.startswith(f"{_PIPELINE_FLAG}=")]
    names = [step.name for step in steps] + [edit.insert for edit in recipe.edits]
    for text in pipelines:
        without_options = re.sub(r"\{.*?\}+", "", text)
        names += [item["name"] or "" for item in _PIPELINE_ITEM.finditer(without_options)]
    plain = (name for name in dict.fromkeys(names) if re.fullmatch(r"[\w-]+", name))
    return [name for name in plain if name not in harmless.PASSES]


def did_you_mean(name: str, others: Iterable[str] = ()) -> str:
    """What follows the sentence that calls a pass unknown. Empty if no name is near."""
    near = difflib.get_close_matches(name, {*harmless.PASSES, *others}, n=1, cutoff=0.7)
    return f" Did you mean {near[0]}?" if near else ""


def hazards_in(recipe: Recipe) -> Iterator[str]:
    """Each completes the sentence "It has ..."."""
    yield from (f"the flag {flag}" for flag in recipe.flags if not _is_harmless_flag(flag))
    if recipe.compiler:
        yield f"the compiler {recipe.compiler}"
    if not re.fullmatch(_WORD, recipe.arch):
        yield f"the architecture {recipe.arch}"
    for step in own_steps(recipe.passes or ""):
        if step.name not in harmless.PASSES:
            yield f"the pass {step.name}"
        unknown = (each for each in step.options if not _is_harmless_option(*each))
        yield from (f"{name}={value} in the pass {step.name}" for name, value in unknown)
    for edit in recipe.edits:
        if edit.insert and edit.insert not in harmless.PASSES:
            yield f"{edit.insert} in the step {edit.step}"
        for name, value in edit.options:
            if not _is_harmless_option(name, value):
                yield f"{name}={value} in the step {edit.step}"
    yield from (f"code for the kernel {kernel.name}" for kernel in recipe.kernels if kernel.source)
    scripts = recipe.transform_script + recipe.tuning_spec
    if any(words in scripts for words in _RUNS_PASSES):
        yield "a script that can run passes"
    if any(words in scripts for words in _BRINGS_CODE):
        yield "a script that adds code of its own"
    annotations = _OF_SCRIPTS.sub("", scripts)
    if found := order_to_the_compiler(scripts) or unlisted_attribute_or_type(annotations):
        yield f"a script with {found}"


def order_to_the_compiler(generic_ir: str) -> str:
    """What the IR has that could make a pass run code or write a file. Empty if it has none."""
    for attribute in _PIPELINE_ATTRIBUTE.finditer(generic_ir):
        passes = attribute["passes"]
        if passes is None or CONST_EVAL in passes or not _is_harmless_pipeline(passes):
            return f"the attribute {attribute[0][:120]}"
    return next((what for mark, what in _ORDERS.items() if mark in generic_ir), "")


def _is_harmless_flag(flag: str) -> bool:
    name, _, value = flag.partition("=")
    if name == _PIPELINE_FLAG:
        return _is_harmless_pipeline(value)
    return name in harmless.FLAGS and bool(re.fullmatch(_WORD, value))


def _is_harmless_option(name: str, value: str) -> bool:
    if name in _PIPELINE_OPTIONS:
        braced = value.startswith("{") and value.endswith("}")
        return _is_harmless_pipeline(value[1:-1] if braced else value)
    return name in harmless.OPTIONS and bool(_OPTION_VALUE.fullmatch(value))


def _is_harmless_pipeline(text: str) -> bool:
    """Every character must belong to an op's name, a harmless pass or its harmless options."""
    position = 0
    while position < len(text):
        item = _PIPELINE_ITEM.match(text, position)
        if not item or (item["name"] and item["name"] not in harmless.PASSES):
            return False
        if not all(_is_harmless_option(*each) for each in parse_options(item["options"] or "")):
            return False
        position = item.end()
    return True
