"""Cuts smaller models out of a model, with the inputs and outputs that they had inside it."""

import itertools
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.checks.references import expected_of, expected_of_graph
from passbench.engine.errors import ModelError
from passbench.engine.frontends.frontend import MLIR_CUTTING, ModelCutter
from passbench.engine.frontends.opening import open_model
from passbench.engine.frontends.registry import FORMATS, frontend_of
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import Worker
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import SourceGraph
from passbench.engine.model.model import Model, Source
from passbench.engine.storage.cache import Cache, key_of


@dataclass(frozen=True)
class Cut:
    """A model of the nodes `kept`. Its arrays are None if the reference has not given them all.

    `weights` counts the numbers of the user's weights that it holds.
    """

    path: Path
    kept: tuple[int, ...]
    outputs: tuple[str, ...]
    arrays: list[Array] | None
    expected: list[Array] | None
    weights: int


def source_graph(model: Model, entry: str, control: Control) -> SourceGraph:
    """The nodes to show to the user, which constants are not."""

    def read() -> SourceGraph:
        cutting = frontend_of(model).cutting
        cutter = (MLIR_CUTTING if cutting.lists_from_mlir else cutting).cutter
        with closing(Worker(yields=True)) as worker:
            reader = FORMATS[model.format].read
            worker.keep(cutter, model.source, reader, entry, {}, control=control.within(None))
            graph = worker.ask_kept(ModelCutter.graph, control=control.within(None))
        return replace(graph, nodes=tuple(node for node in graph.nodes if not node.is_constant))

    return Cache.default().remembered(key_of("graph", model.digest, model.path, entry), read)


class Cutter:
    """Keeps the model loaded in a worker, and writes its cuts to `folder`."""

    def __init__(
        self, model: Model, entry: str, dims: dict[str, int], folder: Path, control: Control
    ) -> None:
        self._frontend = frontend = frontend_of(model)
        self._folder, self._control, self._numbers = folder, control, itertools.count()
        self._values: dict[str, Array] = {}
        self._trusted = model.source.trusted
        self._worker = Worker(yields=True)
        arguments = (model.source, FORMATS[model.format].read, entry, dims)
        try:
            self._worker.keep(frontend.cutting.cutter, *arguments, control=control.within(None))
            self.graph = self._worker.ask_kept(ModelCutter.graph, control=control.within(None))
        except BaseException:
            self.close()
            raise
        self._varying = self.graph.varying()

    def close(self) -> None:
        self._worker.close()

    def record_values(self, arrays: Sequence[Array]) -> None:
        """Have the reference compute every value from these inputs, if it can."""
        graph = self.graph
        self._values = given = dict(zip(graph.inputs, arrays, strict=False))
        names = [name for node in graph.nodes for name in node.outputs]
        with suppress(ModelError):
            whole = self.cut(range(len(graph.nodes)), names)
            if own := self._frontend.graph:
                source = Source(str(whole.path), own.format.name, "", False)
                needed = {name for node in graph.nodes for name in node.inputs}
                used = {name: array for name, array in given.items() if name in needed}
                expected = expected_of_graph(self._frontend, source, used, self._control)
            else:
                model = open_model(whole.path, self._control, trust=self._trusted)
                expected = expected_of(model, model.entry(), whole.arrays or (), self._control)
            pairs = zip(names, expected.outputs, strict=False)
            self._values = given | {name: x for name, x in pairs if not x.dtype.hasobject}

    def known(self, names: Sequence[str]) -> list[str]:
        """Those that depend on an input, and that the reference has given."""
        return [name for name in names if name in self._values and name in self._varying]

    def cut(self, kept: Sequence[int], outputs: Sequence[str], *, random: bool = False) -> Cut:
        """Raises ModelError if these nodes make no model."""
        if not outputs:
            raise ModelError("These nodes give no tensor.")
        path = self._folder / f"cut{next(self._numbers)}{self._frontend.cutting.suffix}"
        nodes = [self.graph.nodes[index] for index in kept]
        made = {name for node in nodes for name in node.outputs}
        read = {name for node in nodes for name in node.inputs} - made
        values = {name: self._values[name] for name in (*read, *outputs) if name in self._values}
        seen = {name: (array.dtype, array.shape) for name, array in values.items()}
        fixed = {name: values[name] for name in (read & values.keys()) - self._varying}
        inputs, weights = self._worker.ask_kept(
            ModelCutter.write,
            kept,
            outputs,
            seen,
            fixed,
            path,
            random,
            control=self._control.within(None),
        )
        arrays, expected = self._recorded(inputs), self._recorded(outputs)
        return Cut(path, tuple(kept), tuple(outputs), arrays, expected, weights)

    def _recorded(self, names: Sequence[str]) -> list[Array] | None:
        """None unless the reference has given them all."""
        if not all(name in self._values for name in names):
            return None
        return [self._values[name] for name in names]
