"""Takes the folders out of the locations of an imported model. They would end up in its `.vmfb`."""

import functools
import re
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops

# Of a file's name, which is followed by a line number. A backslash is printed as two.
_FOLDER = re.compile(r'(?<=")(?:[^"\n]*(?:/|\\\\|\\5C))(?=[^"/]*":\d)')


def drop_source_folders(module: Any) -> None:
    @functools.cache
    def shortened(location: Any) -> Any:
        text, count = _FOLDER.subn("", str(location))
        return ir.Module.parse(f"module {{}} {text}").operation.location if count else None

    with module.context:
        for op in all_ops(module):
            if short := shortened(op.location):
                op.location = short
            for argument in (x for region in op.regions for b in region for x in b.arguments):
                if short := shortened(argument.location):
                    argument.set_location(short)
