"""Lowers Torch ops to TOSA op by op.

torch-mlir's pass passes over ops for which it has no pattern, but stops at the first op whose
pattern declines it. So trial runs on a copy find those ops one at a time, and the real run has them
disguised as ops with no pattern. Others of the same kind are still converted.
"""

import re
from collections import Counter
from typing import Any

from passbench.engine.compiler.diagnostics import Diagnostic, Findings, Lowering, StepFailed
from passbench.engine.compiler.guest_passes import in_guest
from passbench.engine.compiler.guests import TORCH_MLIR, Guest, guest
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import Options, Step

_FULL = "require-full-tosa-conversion"
_TAG = re.compile(r'"op-under-trial-(\d+)"')
_DISGUISE = "disguised."
_VALIDATION = (
    "tosa-attach-target{profiles=pro_int,pro_fp extensions=dynamic,doubleround level=none},"
    "tosa-validate"
)
_NO_PATTERN = "torch-mlir has no TOSA pattern for it"


def convert(step: Step, program: Program, compiler: Compiler) -> Program:
    host = guest(TORCH_MLIR, compiler)
    full = dict(step.options).get(_FULL, "true") == "true"
    options: Options = tuple((dict(step.options) | {_FULL: "false"}).items())
    conversion = f"func.func({format_pass(step.name, options)})"

    def transform(module: Any) -> None:
        reasons = _ops_left_behind(module, conversion, host, compiler)
        ops = all_ops(module)
        rows = Counter((op.name, reasons.get(n)) for n, op in enumerate(ops) if _computes(op))
        rest = "not lowered" if full else "Linalg"
        lowerings = (
            Lowering(name, rest if why else "TOSA", count, why or "its TOSA pattern applies")
            for (name, why), count in rows.items()
        )
        compiler.findings = Findings(lowerings=tuple(lowerings))
        left = {n: why for n, why in reasons.items() if _computes(ops[n])}
        if full and left:
            for n, why in {ops[n].name: (n, why) for n, why in reversed(left.items())}.values():
                text = f"'{ops[n].name}' cannot become TOSA: {why}."
                compiler.report(Diagnostic("error", text, location=str(ops[n].location)))
            names = ", ".join(sorted({ops[n].name for n in left}))
            raise StepFailed(f"Pure TOSA cannot lower {names}. The hybrid route can.")
        for n in (n for n, why in reasons.items() if why != _NO_PATTERN):
            _disguise(ops[n], host)
        host.run(f"builtin.module({conversion})", module)
        for op in all_ops(module):
            if op.name == "torch.operator" and op.attributes["name"].value.startswith(_DISGUISE):
                _unmask(op, host)

    return in_guest(host, program, transform)


def _ops_left_behind(
    module: Any, conversion: str, host: Guest, compiler: Compiler
) -> dict[int, str]:
    """Why each op that does not become TOSA does not, by its place in the module."""
    reasons: dict[int, str] = {}
    while True:
        trial = module.clone(ip=False).operation
        ops = all_ops(trial)
        for number, op in enumerate(ops):
            op.location = host.ir.Location.name(f"op-under-trial-{number}", context=host.context)
        for number in reasons:
            _disguise(ops[number], host)
        refused = _refusals(trial, conversion, host, compiler)
        if not refused:
            break
        originals = all_ops(module)
        fresh = [number for number in refused if number not in reasons]
        if not fresh or not all(originals[number].name.startswith("torch.") for number in fresh):
            raise StepFailed(f"The conversion to TOSA fails: {next(iter(refused.values()))}")
        for number in fresh:
            reasons[number] = _explained(refused[number], originals[number])
    survivors = (_TAG.search(str(op.location)) for op in all_ops(trial) if _computes(op))
    return {int(tag[1]): _NO_PATTERN for tag in survivors if tag} | reasons


def _refusals(trial: Any, conversion: str, host: Guest, compiler: Compiler) -> dict[int, str]:
    """The errors of converting `trial` and of validating the result, by the op that is to blame."""
    for passes in (conversion, _VALIDATION):
        try:
            host.run(f"builtin.module({passes})", trial)
        except StepFailed as failure:
            errors = [d for d in compiler.take_diagnostics() if d.severity == "error"]
            tags = ((_TAG.search(error.location), error.message) for error in reversed(errors))
            refused = {int(tag[1]): message for tag, message in tags if tag}
            if passes is _VALIDATION:
                # A later step turns the f64 constants of normalizations into f32.
                return {
                    n: f"TOSA forbids the result: {m}" for n, m in refused.items() if "f64" not in m
                }
            if not refused:
                raise StepFailed(errors[0].message if errors else str(failure)) from failure
            return refused
    compiler.take_diagnostics()
    return {}


def _explained(message: str, op: Any) -> str:
    if "failed to legalize" not in message:
        return message
    # Release builds do not say why a pattern declines. The operands that it saw are the best clue.
    return f"its TOSA pattern declines the operands ({', '.join(map(_spelled, op.operands))})"


def _spelled(value: Any) -> str:
    source = value.owner
    name = source.operation.name if hasattr(source, "operation") else ""
    if name == "torch.prim.ListConstruct":
        return f"[{', '.join(map(_spelled, source.operands))}]"
    if name.startswith("torch.constant.") and "value" in source.attributes:
        return str(source.attributes["value"].value)
    return re.sub(r"!torch\.(vtensor)?", "", str(value.type))


def _computes(op: Any) -> bool:
    """Whether this is a Torch op on tensors, and not one for scalars, lists or shapes."""
    is_torch = op.name.startswith(("torch.aten.", "torch.prims.", "torch.operator"))
    return bool(is_torch) and any("vtensor" in str(result.type) for result in op.results)


def _disguise(op: Any, host: Guest) -> None:
    name = host.ir.StringAttr.get(_DISGUISE + op.name, host.context)
    _replace(op, "torch.operator", {**_attributes(op), "name": name}, host)


def _unmask(op: Any, host: Guest) -> None:
    attributes = _attributes(op)
    _replace(op, attributes.pop("name").value.removeprefix(_DISGUISE), attributes, host)


def _attributes(op: Any) -> dict[str, Any]:
    return {name: op.attributes[name] for name in op.attributes}


def _replace(op: Any, name: str, attributes: dict[str, Any], host: Guest) -> None:
    types, place = [result.type for result in op.results], host.ir.InsertionPoint(op)
    with op.location:
        new = host.ir.Operation.create(name, types, list(op.operands), attributes, ip=place)
    for old, result in zip(op.results, new.results, strict=True):
        old.replace_all_uses_with(result)
    op.erase()
