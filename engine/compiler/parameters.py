"""Weights that stay out of the IR: the module names them, and an archive holds them."""

import errno
import os
from collections.abc import Mapping
from typing import Any, BinaryIO

from iree.compiler import ir

from passbench.engine.pipeline.flags import PARAMETER_SCOPE


def load_of_parameter(name: str, shape: Any, element: Any, result: Any, module: Any) -> Any:
    """Declare a parameter in `module`, and read it as a Torch tensor at the insertion point."""
    if isinstance(element, ir.IntegerType):
        element = ir.IntegerType.get_signless(element.width)
    tensor = ir.RankedTensorType.get(shape, element)
    value = ir.Attribute.parse(f'#flow.parameter.named<"{PARAMETER_SCOPE}"::"{name}"> : {tensor}')
    attributes = {
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
        "type": ir.TypeAttr.get(tensor),
        "initial_value": value,
    }
    start = ir.InsertionPoint.at_block_begin(module.regions[0].blocks[0])
    ir.Operation.create("util.global", attributes=attributes, ip=start)
    symbol = {"global": ir.FlatSymbolRefAttr.get(name)}
    load = ir.Operation.create("util.global.load", [tensor], attributes=symbol)
    return ir.Operation.create("torch_c.from_builtin_tensor", [result], [load.result]).result


def save_parameters(parameters: Mapping[str, Any], file: BinaryIO) -> None:
    """Write arrays of bytes as an `.irpa`."""
    # Few builds need the runtime, which takes a while to load.
    from iree import runtime

    index = runtime.ParameterIndex()
    for name, data in parameters.items():
        index.add_buffer(name, data)
    try:
        index.create_archive_file(file.name)
    except RuntimeError as error:
        if "out of disk space" in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        raise
