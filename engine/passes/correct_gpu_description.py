"""Corrects what IREE believes of a GPU that runs SPIR-V.

- Its table gives some GPUs the numbers of workgroups that CUDA and HIP allow. Vulkan is sure to
  allow only 65,535 on each axis.
- It gives Apple's GPUs the dot products of bytes, which their version of SPIR-V lacks.
- That version is 1.3, in which one condition cannot choose between two vectors. Their SPIR-V is
  only a step on the way to Metal's language, so it may as well be 1.4.
"""

import re
from collections.abc import Callable
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.registry import CORRECT_GPU_DESCRIPTION
from passbench.engine.pipeline.steps import Step

WORKGROUP_COUNTS = re.compile(r"(?<=max_workgroup_counts = \[)[^]]*")
_MOST_WORKGROUPS = 65535
_DOT_PRODUCTS = re.compile(r"\bdot = +dp4xi8toi32, ")
_DEVICE = "initial_value"
# One device can have several, and not all for SPIR-V.
_DESCRIPTION = re.compile(r'#iree_gpu\.target<arch = "[^"]*", features = "spirv:[^}]*')


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    has_subgroup_ops = CORRECT_GPU_DESCRIPTION.settings(step)["subgroup-ops"]
    for device in filter(_is_device, top_level_ops(mlir.module)):
        mlir.for_change()
        redescribe(device, _DEVICE, _within_the_api)
        if not has_subgroup_ops:
            redescribe(device, _DEVICE, without_subgroup_ops)
    return program


def redescribe(op: Any, attribute: str, change: Callable[[str], str]) -> None:
    """The bindings cannot take a description apart, so `change` is given its text."""
    text = _DESCRIPTION.sub(lambda found: change(found[0]), str(op.attributes[attribute]))
    op.attributes[attribute] = ir.Attribute.parse(text, op.context)


def without_subgroup_ops(description: str) -> str:
    return re.sub(r"\bsubgroup = +[\w|]+", "subgroup = none", description)


def have_dot_products(module: Any) -> bool:
    """Whether each GPU of the module has an instruction for the dot product of four bytes."""
    devices = filter(_is_device, top_level_ops(module))
    texts = (str(device.attributes[_DEVICE]) for device in devices)
    return all(_DOT_PRODUCTS.search(each) for text in texts for each in _DESCRIPTION.findall(text))


def _is_device(op: Any) -> bool:
    is_set = op.name == "util.global" and _DEVICE in op.attributes
    return is_set and str(op.attributes["type"]) == "!hal.device"


def _within_the_api(description: str) -> str:
    if re.search(r"spirv:v1\.[0-5]\b", description):
        description = _DOT_PRODUCTS.sub("", description)
    if 'arch = "apple"' in description:
        description = description.replace("spirv:v1.3", "spirv:v1.4")
    return WORKGROUP_COUNTS.sub(", ".join([str(_MOST_WORKGROUPS)] * 3), description)
