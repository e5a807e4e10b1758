"""Running sums, products and extremes along an axis, and scans with any other function."""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.by_index import as_index, element_at, sizes_of, tensor_by_index
from passbench.engine.frontends.stablehlo.rewrites.bodies import applied, only_step
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    as_term,
    complex_of,
    elementwise,
    integer,
    iota,
    repeat,
    scalar,
    where,
)

# For floats, for signed integers and for unsigned ones.
_STEPS = {
    "add": ("addf", "addi", "addi"),
    "multiply": ("mulf", "muli", "muli"),
    "maximum": ("maximumf", "maxsi", "maxui"),
    "minimum": ("minimumf", "minsi", "minui"),
}


def scanned(x: Term, body: Any, axis: int) -> Term:
    step = only_step(body)
    if x.is_complex and step == "add":
        return complex_of(_in_sequence(x.real, step, axis), _in_sequence(x.imag, step, axis))
    if step in _STEPS and not x.is_complex and x.element != "i1":
        return _in_sequence(x, step, axis)
    return _by_doubling(x, body, axis)


def _in_sequence(x: Term, step: str, axis: int) -> Term:
    of_floats, of_signed, of_unsigned = _STEPS[step]
    name = of_floats if x.is_float else of_unsigned if x.is_unsigned else of_signed
    signed = x.signed
    others = [size for n, size in enumerate(x.sizes()) if n != axis]
    rooms = [scalar(0, signed.element).broadcast(sizes).value for sizes in (x.sizes(), others)]
    attributes = {
        "dimension": integer(axis),
        "inclusive": ir.BoolAttr.get(True),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 2]),
    }
    types = [room.type for room in rooms]
    scan = ir.Operation.create(
        "iree_linalg_ext.scan", types, [signed.value, *rooms], attributes, regions=1
    )
    element = signed.value.type.element_type
    block = scan.regions[0].blocks.append(element, element, arg_locs=[ir.Location.current] * 2)
    with ir.InsertionPoint(block):
        result = made(f"arith.{name}", element, *block.arguments)
        ir.Operation.create("iree_linalg_ext.yield", operands=[result])
    return Term(scan.results[0]).to(x.element)


def _by_doubling(x: Term, body: Any, axis: int) -> Term:
    """Each round combines an element with the one that lies twice as far back as in the last."""

    def combine(number: Term, *parts: Term) -> list[Term]:
        distance = elementwise("shift_left", 1, number)
        earlier = Term.of_parts([_shifted(part, axis, distance) for part in parts])
        so_far = Term.of_parts(parts)
        (combined,) = applied(body, [earlier, so_far])
        return where(iota(so_far.sizes(), axis) >= distance, combined, so_far).parts

    rounds = 32 - elementwise("count_leading_zeros", as_term(x.size(axis)))
    return Term.of_parts(repeat(rounds, combine, *x.parts))


def _shifted(x: Term, axis: int, distance: Term) -> Term:
    """The first element stands in for those before it."""
    source = x.signed.value

    def element(places: list[Any]) -> Any:
        back = as_index(element_at(distance.value, []))
        places[axis] = arith.maxsi(arith.subi(places[axis], back), as_index(0))
        return element_at(source, places)

    return Term(tensor_by_index(sizes_of(source), source.type.element_type, element)).to(x.element)
