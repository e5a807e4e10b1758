"""How the last build stores its weights, and what that has cost."""

from passbench.app.session.observers import Value
from passbench.engine.checks.precision_cost import PrecisionCost
from passbench.engine.compiler.diagnostics import StoredLayer


class Precision:
    def __init__(self) -> None:
        self.layers: Value[tuple[StoredLayer, ...]] = Value(())
        self.cost: Value[PrecisionCost | None] = Value(None)
        self.status = Value("")
