"""A language model's attention in Linalg, for any target."""

from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.assert_sizes import index, size_of
from passbench.engine.passes.cached_attention import CachedAttention, calls_in, remove_callees
from passbench.engine.passes.registry import ALLOCATE_CACHE
from passbench.engine.pipeline.steps import Step

_NO_WINDOW = 1 << 30


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    for op, attention in calls_in(module):
        if not attention.context:
            raise StepFailed(f"The attention has no cache. {ALLOCATE_CACHE.name} must come first.")
        with op.context, op.location, ir.InsertionPoint(op):
            queries, keys, values = list(op.operands)[:3]
            start, count = index(0), size_of(keys, 1)
            if attention.decodes:
                start = _position(op.operands[3], attention.context)
                keys, values = attention.store(keys, values, start)
                count = made("arith.addi", start.type, start, count)
            function = parsed_here(_text(attention, queries.type, keys.type))
            operands = [queries, keys, values, start, size_of(queries, 1), count]
            op.result.replace_all_uses_with(*splice_here(function, operands))
        op.erase()
    remove_callees(module)
    return program


def _position(tensor: Any, context: int) -> Any:
    """One past the cache's end takes its last place."""
    number = made("tensor.extract", tensor.type.element_type, tensor, index(0), index(0))
    position = made("arith.index_cast", ir.IndexType.get(), number)
    return made("arith.minui", position.type, position, index(context - 1))


def _text(attention: CachedAttention, queries: Any, keys: Any) -> str:
    """The first of the %n queries is at %start, and they see the first %m keys.

    The heads that share their keys are rows of one matrix. IREE crashes on Vulkan if the mask is
    fused into their product, which the barrier prevents.
    """
    (_, _, heads, depth), groups = queries.shape, keys.shape[2]
    share = heads // groups
    n, rows = (1, share) if attention.decodes else ("?", "?")
    of_n, of_rows = ("", "") if attention.decodes else ("{%n}", "{%rows}")
    by_token, by_group = _type(n, groups, share, depth), _type(groups, n, share, depth)
    matrices, scores = _type(groups, rows, depth), _type(groups, rows, "?")
    seen, turned, values = (
        _type("?", groups, depth),
        _type(groups, depth, "?"),
        _type(groups, "?", depth),
    )
    first_keys = f"[0, 0, 0, 0] [1, %m, {groups}, {depth}] [1, 1, 1, 1] : {keys} to {seen}"
    whole = "affine_map<(g, i, j) -> (g, i, j)>"
    return f"""func.func @f(%queries: {queries}, %keys: {keys}, %values: {keys},
          %start: index, %n: index, %m: index) -> {queries} {{
      %zero = arith.constant 0.0 : f32
      %share = arith.constant {share} : index
      %rows = arith.muli %n, %share : index
      %split = flow.tensor.reshape %queries : {queries}{of_n} -> {by_token}{of_n}
      {_transposed("grouped", "split", by_token, by_group, (1, 0, 2, 3), of_n)}
      %q = flow.tensor.reshape %grouped : {by_group}{of_n} -> {matrices}{of_rows}
      %seen_keys = tensor.extract_slice %keys{first_keys}
      %seen_values = tensor.extract_slice %values{first_keys}
      {_transposed("k", "seen_keys", seen, turned, (1, 2, 0), "{%m}")}
      {_transposed("v", "seen_values", seen, values, (1, 0, 2), "{%m}")}
      %empty = tensor.empty({of_rows and "%rows, "}%m) : {scores}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {scores}) -> {scores}
      %products = linalg.batch_matmul ins(%q, %k : {matrices}, {turned})
        outs(%zeros : {scores}) -> {scores}
      %barrier = util.optimization_barrier %products : {scores}
      %stored = flow.tensor.tie_shape %barrier : {scores}{{{of_rows and "%rows, "}%m}}
      %masked = linalg.generic {{indexing_maps = [{whole}, {whole}],
          iterator_types = ["parallel", "parallel", "parallel"]}}
          ins(%stored : {scores}) outs(%empty : {scores}) {{
        ^bb0(%product: f32, %unused: f32):
          {_score(attention)}
          %row = linalg.index 1 : index
          %key = linalg.index 2 : index
          %query = arith.divui %row, %share : index
          %position = arith.addi %start, %query : index
          %age = arith.subi %position, %key : index
          %window = arith.constant {attention.window or _NO_WINDOW} : index
          %is_seen = arith.cmpi ult, %age, %window : index
          %hidden = arith.constant {_bits(float(np.finfo(np.float32).min))} : f32
          %result = arith.select %is_seen, %score, %hidden : f32
          linalg.yield %result : f32
      }} -> {scores}
      %softmax = linalg.softmax dimension(2) ins(%masked : {scores}) outs(%empty : {scores})
        -> {scores}
      %room = tensor.empty({of_rows.strip("{}")}) : {matrices}
      %nothing = linalg.fill ins(%zero : f32) outs(%room : {matrices}) -> {matrices}
      %sums = linalg.batch_matmul ins(%softmax, %v : {scores}, {values})
        outs(%nothing : {matrices}) -> {matrices}
      %parts = flow.tensor.reshape %sums : {matrices}{of_rows} -> {by_group}{of_n}
      {_transposed("ordered", "parts", by_group, by_token, (1, 0, 2, 3), of_n)}
      %all = flow.tensor.reshape %ordered : {by_token}{of_n} -> {queries}{of_n}
      return %all : {queries}
    }}"""


def _type(*sizes: object) -> str:
    return f"tensor<{'x'.join(map(str, sizes))}xf32>"


def _transposed(
    result: str, source: str, old: str, new: str, order: tuple[int, ...], sizes: str
) -> str:
    return f"""%for_{result} = tensor.empty({sizes.strip("{}")}) : {new}
      %{result} = linalg.transpose ins(%{source} : {old}) outs(%for_{result} : {new})
        permutation = {list(order)}"""


def _score(attention: CachedAttention) -> str:
    """Makes %score from %product."""
    if not attention.softcap:
        return f"""%scale = arith.constant {_bits(attention.scale)} : f32
          %score = arith.mulf %product, %scale : f32"""
    return f"""%scale = arith.constant {_bits(attention.scale / attention.softcap)} : f32
          %cap = arith.constant {_bits(attention.softcap)} : f32
          %scaled = arith.mulf %product, %scale : f32
          %bounded = math.tanh %scaled : f32
          %score = arith.mulf %bounded, %cap : f32"""


def _bits(number: float) -> str:
    return f"0x{np.float32(number).view(np.uint32):08X}"
