"""The calls that stand for a language model's causal attention, until a step gives them code.

A call takes queries, keys and values as [1, tokens, heads, features]. In `prefill`, those are all
that there are. In `decode` it also takes their position, and the earlier ones are in the cache.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.compiler.parameters import load_of_global
from passbench.engine.passes.assert_sizes import index, size_of

CALLEE, _FACTS = "cached_attention", "passbench.attention"


@dataclass(frozen=True)
class CachedAttention:
    """A query sees the last `window` keys, and `softcap` bounds its scores, unless they are 0.

    `context` is the tokens that its cache holds, once it has one.
    """

    layer: int
    scale: float
    window: int
    softcap: float
    decodes: bool
    context: int = 0

    @staticmethod
    def of(op: Any) -> "CachedAttention | None":
        if op.name != "flow.call" or _FACTS not in op.attributes:
            return None
        return CachedAttention(**json.loads(op.attributes[_FACTS].value))

    @property
    def caches(self) -> tuple[str, str]:
        """The names of its globals."""
        return f"cache.{self.layer}.keys", f"cache.{self.layer}.values"

    def cache_type(self, keys: Any) -> Any:
        return ir.RankedTensorType.get((1, self.context, *keys.type.shape[2:]), ir.F32Type.get())

    def mark(self, op: Any) -> None:
        op.attributes[_FACTS] = ir.StringAttr.get(json.dumps(asdict(self)))

    def call(self, operands: Sequence[Any], callee: str) -> Any:
        """At the current insertion point. Its result has the type of the queries."""
        sizes = [] if self.decodes else [size_of(each, 1) for each in operands]
        result = made(
            "flow.call",
            operands[0].type,
            *operands,
            *sizes,
            *sizes[:1],
            callee=ir.FlatSymbolRefAttr.get(callee),
            operandSegmentSizes=ir.DenseI32ArrayAttr.get(
                [len(operands), len(sizes), len(sizes[:1])]
            ),
        )
        self.mark(result.owner)
        return result

    def store(self, keys: Any, values: Any, position: Any) -> list[Any]:
        """Put them into the caches from `position` on. Returns what those then hold."""
        caches, whole, part = [], self.cache_type(keys), keys.type
        sized = "" if part.has_static_shape else "{%count}"
        text = f"""func.func @f(%new: {part}, %old: {whole}, %at: index, %count: index,
              %zero: index) -> {whole} {{
            %cache = flow.tensor.update %new, %old[%zero, %at, %zero, %zero]
              : {part}{sized} -> %old as {whole}
            return %cache : {whole} }}"""
        for name, new in zip(self.caches, (keys, values), strict=True):
            operands = [new, load_of_global(name, whole), position, size_of(new, 1), index(0)]
            caches += splice_here(parsed_here(text), operands)
            store_in_global(name, caches[-1])
        return caches


def calls_in(module: Any) -> list[tuple[Any, CachedAttention]]:
    return [(op, found) for op in all_ops(module) if (found := CachedAttention.of(op))]


def store_in_global(name: str, value: Any) -> None:
    symbol = {"global": ir.FlatSymbolRefAttr.get(name)}
    ir.Operation.create("util.global.store", operands=[value], attributes=symbol)


def declare_callee(module: Any, operands: Sequence[Any], declared: dict[str, str]) -> str:
    """Its name. `declared` has those so far, by their signatures."""
    arguments = ", ".join(f"%arg{n}: {each.type}" for n, each in enumerate(operands))
    if (signature := f"({arguments}) -> {operands[0].type}") not in declared:
        declared[signature] = name = f"{CALLEE}_{len(declared)}"
        module.regions[0].blocks[0].append(parsed_here(f"flow.func private @{name}{signature}"))
    return declared[signature]


def remove_callees(module: Any) -> None:
    for op in list(top_level_ops(module)):
        if op.name == "flow.func" and op.attributes["sym_name"].value.startswith(CALLEE):
            op.erase()
