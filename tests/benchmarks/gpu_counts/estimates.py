"""The optimizer's estimate of a launch's time. It is the one figure that is not counted.

A trace's choices do not do here: they are by layer, while one launch may compute several layers,
and a language model's functions have layers of the same names.
"""

import math
from dataclasses import replace

from iree.compiler import ir

from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.compiler.mlir.kernels import facts_of
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.optimizer.backends import ALL_KERNELS, backend_for
from passbench.engine.optimizer.emit.executables import Executable
from passbench.engine.optimizer.emit.kernel import typical
from passbench.engine.optimizer.registry import SELECT_MICROKERNELS
from passbench.engine.optimizer.schedule.candidates import Cost
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION


class Estimates:
    def __init__(self, trace):
        self._executables = {}
        for result in trace.results:
            step = trace.pipeline.step(result.step)
            if step.name == MICROKERNEL_SELECTION and result.choices:
                self._backend = backend_for(SELECT_MICROKERNELS.settings(step))
                self._executables = _declared_in(result.after)

    def seconds(self, name):
        """Those of one launch, with dynamic sizes as the optimizer takes them. IREE's have none."""
        if not (executable := self._executables.get(name)):
            return 0.0
        shapes = [typical(tensor.shape) for tensor in executable.tensors]
        kernel = replace(executable.kernel, operands=shapes[:-1], result=shapes[-1])
        widths = (DTYPES[tensor.element]().itemsize for tensor in executable.tensors)
        moved = sum(width * math.prod(shape) for width, shape in zip(widths, shapes, strict=True))
        flop = math.prod(kernel.work() or [0])
        return self._backend.seconds(Cost(kernel, flop, moved, weight_bytes=0, calls=1))


def _declared_in(file):
    with ir.Context():
        module = ir.Module.parse(file.read_text("utf-8")).operation
        return {
            outer.attributes["sym_name"].value: Executable.from_facts(facts_of(op), ALL_KERNELS)
            for outer in top_level_ops(module)
            if outer.name == "stream.executable"
            for op in all_ops(outer)
            if MICROKERNEL_FACTS in op.attributes
        }
