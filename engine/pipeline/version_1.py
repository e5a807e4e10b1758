"""Converts a pipeline file of version 1.

Such a file edits IREE's kernels by name, and those are numbered. So a file from release 0.1, which
had fewer microkernels, gets the settings that leave IREE the same layers as then. No
release that wrote version 1 had any for GPUs.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.options import ON
from passbench.engine.pipeline.recipe import Edit, Recipe
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION, MOVED_STEPS
from passbench.engine.schemas import checked
from passbench.engine.targets.registry import TARGETS

_SELECTION = f"preprocessing/{MICROKERNEL_SELECTION}"
# Later releases wrote this key into any file that edits one of IREE's kernels.
_KEY = "basic_microkernels"
# What the step's option `basic` stood for.
_BASIC = dict.fromkeys(("averages", "groups", "transposed", "padding"), "false")
_FIRST_RELEASE = {"min-weights": str(1 << 19), "rows": "false", "winograd": "0", "basic": "true"}
# The functions of PyTorch's exports and of Torch MLIR. An ONNX graph has a name of its own.
_TORCH_FUNCTIONS = ("main", "forward")
# Only kernels for GPUs have these lists of tile sizes, these passes and these targets in their IR.
_GPU_TILES = re.compile(r"workgroup|subgroup|thread|(partial_)?reduction|level\d")
_GPU_STEP = re.compile(r"^kernels?/[^/]*/.*(gpu|spirv|nvvm|rocdl)")
_GPU_SOURCE = re.compile(r'target\(<"(cuda|rocm|vulkan-spirv|metal-spirv)"')


def from_version_1(table: dict[str, Any], read: Callable[[dict[str, Any]], Recipe]) -> Recipe:
    """`read` takes a table of today's version."""
    recipe = read({key: value for key, value in table.items() if key != _KEY})
    is_from_first_release = checked(table.get(_KEY, bool(_irees_kernels(recipe))), bool, _KEY)
    has_step = TARGETS[recipe.target].is_cpu and recipe.microkernels and not recipe.stock
    if _steers_gpu_kernels(recipe):
        recipe = replace(recipe, microkernels=False)
    elif is_from_first_release and has_step:
        if _is_for_onnx(recipe):
            recipe = _with_defaults(recipe, _FIRST_RELEASE)
        else:
            recipe = replace(recipe, microkernels=False)
    return replace(recipe, edits=tuple(map(_without_basic, recipe.edits)))


def _steers_gpu_kernels(recipe: Recipe) -> bool:
    """Another target can be laid over the file's own, so its edits are looked at too."""
    steps = [edit.step for edit in recipe.edits if scope_of(edit.step)]
    if not TARGETS[recipe.target].is_cpu:
        return any((recipe.kernels, steps, recipe.transform_script, recipe.tuning_spec))
    has_tiles = any(_GPU_TILES.fullmatch(key) for edit in recipe.kernels for key, _ in edit.tiles)
    has_source = any(_GPU_SOURCE.search(edit.source) for edit in recipe.kernels)
    return has_tiles or has_source or any(map(_GPU_STEP.match, steps))


def _irees_kernels(recipe: Recipe) -> list[str]:
    return [edit.name for edit in recipe.kernels if not edit.name.startswith(MICROKERNEL_PREFIX)]


def _is_for_onnx(recipe: Recipe) -> bool:
    """Only ONNX had microkernels, and only on the route that names a kernel `function$async...`."""
    if recipe.route != "torch":
        return False
    names = _irees_kernels(recipe)
    if len(names) < len(recipe.kernels) or any("onnx" in edit.step for edit in recipe.edits):
        return True
    functions = (name.partition("$async") for name in names)
    return all(is_async and name not in _TORCH_FUNCTIONS for name, is_async, _ in functions)


def _with_defaults(recipe: Recipe, defaults: dict[str, str]) -> Recipe:
    """The file's own options of the selection hold over these."""
    old = next(filter(_is_of_selection, recipe.edits), None)
    edit = old or Edit(_SELECTION)
    new = replace(edit, options=tuple((defaults | dict(edit.options)).items()))
    edits = (new if each is old else each for each in recipe.edits) if old else (*recipe.edits, new)
    return replace(recipe, edits=tuple(edits))


def _without_basic(edit: Edit) -> Edit:
    options = dict(edit.options)
    if not _is_of_selection(edit) or "basic" not in options:
        return edit
    if options.pop("basic") in ON:
        options |= _BASIC
    return replace(edit, options=tuple(options.items()))


def _is_of_selection(edit: Edit) -> bool:
    return MOVED_STEPS.get(edit.step, edit.step) == _SELECTION
