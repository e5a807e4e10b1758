"""Makes a language model's caches globals of its module, and has `prefill` fill them."""

from dataclasses import replace

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.parameters import declare_global
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import index
from passbench.engine.passes.cached_attention import calls_in
from passbench.engine.passes.registry import ALLOCATE_CACHE
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    module, context = as_mlir(program).for_change(), ALLOCATE_CACHE.settings(step)["context"]
    for op, found in calls_in(module):
        if found.context:
            continue
        attention, (_, keys, values) = replace(found, context=context), list(op.operands)[:3]
        with op.context, op.location, ir.InsertionPoint(op):
            attention.mark(op)
            if not attention.decodes:
                type = attention.cache_type(keys)
                zeros = ir.DenseElementsAttr.get_splat(type, ir.FloatAttr.get_f32(0))
                for name in attention.caches:
                    mutable = ir.UnitAttr.get()
                    declare_global(module, name, type, initial_value=zeros, is_mutable=mutable)
                attention.store(keys, values, index(0))
    return program
