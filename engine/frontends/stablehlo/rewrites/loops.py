"""Linalg's loop nests, with a body of StableHLO's ops on single elements."""

from collections.abc import Callable, Sequence

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.by_index import element_at
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, tensor_type

# A tensor, and for each of its axes the index in terms of the loops' names.
Read = tuple[Term, Sequence[str]]


def loop_nest(
    reads: Sequence[Read],
    starts: Sequence[Term],
    kept: Sequence[str],
    summed: Sequence[str],
    step: Callable[..., Sequence[Term]],
) -> list[Term]:
    """`step` takes an element of each read and of each result so far, and gives the next ones.

    The results begin as `starts`, whose axes are the loops that are `kept`.
    """
    loops = ", ".join([*kept, *summed])
    indices = [*(index for _, index in reads), *[kept] * len(starts)]
    maps = [f"affine_map<({loops}) -> ({', '.join(index)})>" for index in indices]
    kinds = ["parallel"] * len(kept) + ["reduction"] * len(summed)
    iterators = [f"#linalg.iterator_type<{kind}>" for kind in kinds]
    attributes = {
        "indexing_maps": ir.ArrayAttr.get(list(map(ir.Attribute.parse, maps))),
        "iterator_types": ir.ArrayAttr.get(list(map(ir.Attribute.parse, iterators))),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(reads), len(starts)]),
    }
    terms = [*(x for x, _ in reads), *starts]
    operands = [x.signed.value for x in terms]
    types = [x.type for x in operands[len(reads) :]]
    op = ir.Operation.create("linalg.generic", types, operands, attributes, regions=1)
    elements = [x.type.element_type for x in operands]
    block = op.regions[0].blocks.append(*elements, arg_locs=[ir.Location.current] * len(elements))
    with ir.InsertionPoint(block):
        scalars = [
            Term(made("tensor.from_elements", tensor_type((), str(each.type)), each)).to(x.element)
            for each, x in zip(block.arguments, terms, strict=True)
        ]
        results = [element_at(each.signed.value, []) for each in step(*scalars)]
        ir.Operation.create("linalg.yield", operands=results)
    return [Term(each).to(x.element) for each, x in zip(op.results, starts, strict=True)]
