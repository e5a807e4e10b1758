"""Edits a copy of a `.tflite` file until the converter takes it. For workers.

An operator that the converter gets wrong, refuses or leaves is set aside: it computes in floats,
or it is withheld for a lowering of our own.
"""

import bisect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from passbench.engine.frontends.tflite.faults import complex_operators, faulty_operators
from passbench.engine.frontends.tflite.flatbuffer import LiteFile, is_quantized, options_of
from passbench.engine.frontends.tflite.in_floats import compute_in_floats, is_narrow
from passbench.engine.frontends.tflite.layers import result_names, tensors_of
from passbench.engine.frontends.tflite.own_lowerings import LOWERED
from passbench.engine.frontends.tflite.passes import WITHHOLD
from passbench.engine.frontends.tflite.pinning import Inferred, pin_inputs, pin_results
from passbench.engine.frontends.tflite.preparation import prepare
from passbench.engine.frontends.tflite.refusal import Refusal
from passbench.engine.frontends.tflite.stand_ins import BLIND, PASSING, use_stand_ins
from passbench.engine.frontends.tflite.withheld import Form, withhold
from passbench.engine.model.model import Source
from passbench.engine.storage.files import write_file

T = TypeVar("T")

# LiteRT's kernels for these take quantized tensors as plain integers, or read the scales.
_ON_STEPS = BLIND | {
    *"ARG_MAX ARG_MIN BITCAST BITWISE_XOR CAST DEQUANTIZE DENSIFY MAXIMUM MINIMUM NEG".split(),
    *"QUANTIZE REDUCE_MAX REDUCE_MIN RIGHT_SHIFT SCATTER_ND TOPK_V2 UNIQUE WHERE".split(),
}


class ConverterInput:
    """The copy is written into `folder`. A function that converts a path may raise Refusal."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.file = LiteFile(source.path)
        self._source = source
        self._path = folder / source.name
        self._pins = dict(source.read_options)
        self._withholds = bool(self._pins.pop(WITHHOLD, None))
        self._in_floats: set[Any] = set()

    def prepare(self, infer_results: Callable[[str], list[Inferred]]) -> None:
        def infer(tensors: list[int]) -> dict[int, Inferred]:
            wanted = list(dict.fromkeys(tensors))
            return dict(zip(wanted, self.converted(infer_results, wanted), strict=True))

        pin_inputs(self.file, self._pins)
        if self._withholds:
            use_stand_ins(self.file)
            for graph, operator, name in complex_operators(self.file):
                withhold(self.file, graph, operator, name, options_of(operator))
            prepare(self.file)
        if self._pins:
            pin_results(self.file, infer)
        while self._withholds and (faulty := faulty_operators(self.file)):
            for graph, operator, name in faulty:
                if not self._set_aside(graph, operator, name):
                    withhold(self.file, graph, operator, name, options_of(operator))

    def converted(self, convert: Callable[[str], T], outputs: list[int] | None = None) -> T:
        """With those tensors as the results, or else the model's own."""
        while True:
            try:
                return convert(self._written(self.file, outputs))
            except Refusal as refusal:
                if not self._withholds:
                    raise
                if not self.set_aside(refusal.causes):
                    self._set_aside_first_refused(refusal, convert, outputs)

    def set_aside(self, tensors: Collection[str]) -> bool:
        """The operators that give these. It says whether there was a way for any of them."""
        named = [
            (graph, operator, name)
            for graph, operator, name in self.file.operators()
            if any(each and each in tensors for each in result_names(graph, operator))
        ]
        found = [self._set_aside(*each) for each in named if self._withholds]
        return any(found)

    def _set_aside_first_refused(
        self, refusal: Refusal, convert: Callable[[str], object], outputs: list[int] | None
    ) -> None:
        """Bisects, with all the operators from some place on withheld, or raises the refusal."""

        def is_refused(count: int) -> bool:
            trial = self.file.with_own_operators()
            for graph, operator, name in _plain_operators(trial)[count:]:
                withhold(trial, graph, operator, name, {})
            try:
                convert(self._written(trial, outputs))
            except Refusal:
                return True
            return False

        operators = _plain_operators(self.file)
        count = bisect.bisect_left(range(len(operators)), True, key=is_refused)
        if not count:
            raise refusal
        graph, operator, name = operators[count - 1]
        if not self._set_aside(graph, operator, name):
            raise refusal.blaming(next(iter(result_names(graph, operator)), ""), name)

    def _set_aside(self, graph: Any, operator: Any, name: str) -> bool:
        if self.file.is_custom(operator):
            return False
        tensors = tensors_of(graph, operator)
        forms = [Form.of(self.file, each) for each in tensors if is_quantized(each)]
        is_rescaled = name == "CONCATENATION" and any(form != forms[0] for form in forms)
        is_on_steps = name in _ON_STEPS and not is_rescaled
        if name in LOWERED and (is_on_steps or not forms):
            withhold(self.file, graph, operator, name, options_of(operator))
            return True
        if is_on_steps or operator in self._in_floats or not any(map(is_narrow, tensors)):
            return False
        self._in_floats.add(operator)
        compute_in_floats(self.file, graph, operator)
        return True

    def _written(self, file: LiteFile, outputs: list[int] | None) -> str:
        """The model's own path, if there is nothing to edit."""
        if not file.is_edited and not outputs:
            return self._source.path
        write_file(self._path, (file.with_outputs(outputs) if outputs else file).packed())
        return str(self._path)


def _plain_operators(file: LiteFile) -> list[tuple[Any, Any, str]]:
    """Those that a custom op can stand for."""
    return [
        (graph, operator, name)
        for graph, operator, name in file.operators()
        if name not in PASSING and not file.is_custom(operator)
    ]
