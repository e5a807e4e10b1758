"""What the kernels for one kind of layer say of themselves, on any target."""

from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index
from passbench.engine.optimizer.emit.epilogue import Op, RowTotal, kind_of
from passbench.engine.optimizer.emit.images import Border, Reduction, Sliding
from passbench.engine.optimizer.emit.kernel import Kernel, shape_name


class OnRows(Kernel):
    """Elementwise ops, with any sums or maxima along the last axis. It is all epilogue."""

    takes_epilogue = True

    def name(self) -> str:
        return self.title()

    def title(self) -> str:
        return f"{kind_of(self.epilogue)}_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return [sum(isinstance(node, Op | RowTotal) for node in self.epilogue), *self.result]


@dataclass(frozen=True, kw_only=True)
class OnWindows(Kernel):
    """It reduces each channel of each window for itself, from `start` on."""

    takes_epilogue = True

    reduction: Reduction
    window: Sliding
    border: Border
    start: float = 0

    def title(self) -> str:
        return f"{self.reduction.value}_{shape_name((*self.result, *self.window.size))}"

    def work(self) -> list[Index]:
        each = 2 if self.reduction is Reduction.WEIGHTED_SUM else 1
        return [each, *self.result, *self.window.size]
