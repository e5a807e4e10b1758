"""Follows values through a model of any format: what feeds each output, and what inputs index."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from passbench.engine.compiler.op_roles import Role
from passbench.engine.model.model import Entry
from passbench.engine.model.values import Domain, Lineage, precision_of

Value = Hashable

DIVISORS = Domain((6,), start=1)
# For an index that is computed from an input, nothing more is likely to be in range.
_SMALL = Domain((2,))


@dataclass(frozen=True)
class FlowOp:
    """`dtypes` are NumPy's names for the results. `domains` are by the position of an operand."""

    role: Role
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    dtypes: tuple[str, ...] = ()
    domains: Mapping[int, Domain] = field(default_factory=dict)


def annotated(
    entry: Entry, ops: Sequence[FlowOp], inputs: Sequence[Value], outputs: Sequence[Value]
) -> Entry:
    """The entry with its inputs' domains and its outputs' lineages. `ops` can run in that order."""
    integers = [value for value, t in zip(inputs, entry.inputs, strict=True) if "int" in t.dtype]
    domains, lineages = _domains(ops, integers), _lineages(ops, inputs)
    return replace(
        entry,
        inputs=tuple(
            replace(tensor, domain=domains.get(value))
            for tensor, value in zip(entry.inputs, inputs, strict=True)
        ),
        outputs=tuple(
            replace(tensor, lineage=lineages.get(value, Lineage()))
            for tensor, value in zip(entry.outputs, outputs, strict=True)
        ),
    )


def _lineages(ops: Iterable[FlowOp], inputs: Sequence[Value]) -> dict[Value, Lineage]:
    known = dict.fromkeys(inputs, Lineage(varies=True))
    for op in ops:
        lineage = _lineage_after(op, [known[value] for value in op.operands if value in known])
        known.update(dict.fromkeys(op.results, lineage))
    return known


def _lineage_after(op: FlowOp, operands: list[Lineage]) -> Lineage:
    if op.role is Role.SHAPE:
        return Lineage()
    fed = Lineage(
        floats=frozenset().union(*(each.floats for each in operands)),
        varies=any(each.varies for each in operands),
        random=any(each.random for each in operands) or op.role is Role.RANDOM,
        stepped=any(each.stepped for each in operands),
        just_quantized=any(each.just_quantized for each in operands),
        quantized=any(each.quantized for each in operands),
        approximated=any(each.approximated for each in operands),
        saturated=any(each.saturated for each in operands),
    )
    if op.role in (Role.MOVE, Role.SELECT) or not op.operands:
        return fed
    floats = {dtype for dtype in op.dtypes if precision_of(dtype)}
    inexact = fed.varies and bool(fed.floats)
    if op.role is Role.CAST:
        return replace(
            fed, floats=fed.floats | floats, stepped=fed.stepped or (inexact and not floats)
        )
    quantizes = fed.varies and op.role is Role.QUANTIZE
    return replace(
        fed,
        floats=fed.floats | floats,
        stepped=fed.stepped or quantizes or (inexact and op.role is Role.STEP),
        just_quantized=quantizes,
        quantized=fed.quantized
        or fed.just_quantized
        or (fed.varies and op.role is Role.REQUANTIZE),
        approximated=fed.approximated or op.role in (Role.APPROXIMATE, Role.SATURATE),
        saturated=op.role is Role.SATURATE,
    )


def _domains(ops: Iterable[FlowOp], integers: Sequence[Value]) -> dict[Value, Domain]:
    # By value, the inputs whose numbers it holds, and those that it is computed from.
    holds: dict[Value, set[Value]] = defaultdict(set, {value: {value} for value in integers})
    derives: dict[Value, set[Value]] = defaultdict(set)
    found: dict[Value, list[Domain]] = defaultdict(list)
    indirect: set[Value] = set()
    for op in ops if integers else ():
        for position, domain in op.domains.items():
            for value in holds[op.operands[position]]:
                found[value].append(domain)
            if domain is not DIVISORS:
                indirect |= derives[op.operands[position]]
        if op.role in (Role.SHAPE, Role.STEP):
            continue
        data = [x for n, x in enumerate(op.operands) if op.domains.get(n, DIVISORS) is DIVISORS]
        held = set().union(*(holds[value] for value in data))
        derived = set().union(*(derives[value] for value in data))
        if op.role is Role.SELECT:
            # JAX wraps a negative index by selecting between it and its sum with the size.
            derived -= held
        elif op.role not in (Role.MOVE, Role.CAST):
            held, derived = set(), derived | held
        for result in op.results:
            holds[result], derives[result] = held, derived
    return {
        value: _common([*domains, _SMALL] if value in indirect else domains)
        for value, domains in found.items()
    }


def _common(domains: list[Domain]) -> Domain:
    return Domain(
        tuple(dict.fromkeys(stop for each in domains for stop in each.stops)),
        max(each.start for each in domains),
        all(each.wraps for each in domains),
        all(each.clamps for each in domains),
    )
