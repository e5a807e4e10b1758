"""The number of ops after each step, by dialect, for a stacked chart."""

from collections import Counter
from collections.abc import Sequence

from passbench.engine.trace.results import TracedStep

_OTHER = "other"
# Modules and functions are a large share of a small model, and tell nothing.
_FRAME = ("builtin", "func")


def ops_by_dialect(steps: Sequence[TracedStep], most: int) -> dict[str, list[int]]:
    """The `most` dialects with the largest share at any step, and the rest as one."""
    weight: Counter[str] = Counter()
    for step in steps:
        total = sum(step.ops.values())
        weight |= {d: 1 + 1000 * n // total for d, n in step.ops.items() if n and d not in _FRAME}
    chosen = {dialect for dialect, _ in weight.most_common(most)}
    series = {d: [step.ops.get(d, 0) for step in steps] for d in weight if d in chosen}
    rest = [sum(n for d, n in step.ops.items() if d not in chosen) for step in steps]
    return series | ({_OTHER: rest} if any(rest) else {})
