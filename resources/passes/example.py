"""A pass for Passbench. Each time that this file is saved, the build goes on from its step."""

from collections import Counter

from iree.compiler import ir


def run(module: ir.Module, prefix: str = "linalg.", label: str = "seen") -> None:
    """Label the ops whose names start with a prefix, and count them."""
    counts: Counter[str] = Counter()

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name.startswith(prefix):
            op.attributes["example.label"] = ir.StringAttr.get(label)
            counts[op.name] += 1
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    for name, count in counts.most_common():
        print(f"{count:5} {name}")
