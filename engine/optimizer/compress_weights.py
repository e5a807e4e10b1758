"""Stores weights in fewer bits. The arithmetic stays in f32."""

from collections import defaultdict
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, StoredLayer
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.parameters import Parameters, load_of_global
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import UniqueNames
from passbench.engine.optimizer.emission import remove_unused_ops
from passbench.engine.optimizer.graph.constants import whole_array_of
from passbench.engine.optimizer.layer_names import LayerNames, matching
from passbench.engine.optimizer.registry import COMPRESS_WEIGHTS, KEEP
from passbench.engine.optimizer.weights.rounding import Rounded, rounded
from passbench.engine.optimizer.weights.storage import STORAGE
from passbench.engine.optimizer.weights.unpacking import (
    CompressedWeights,
    Unpacker,
    remove_unused_unpacking,
)
from passbench.engine.optimizer.weights.uses import Use, uses_in
from passbench.engine.pipeline.steps import Step


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    module = as_mlir(program).for_change()
    patterns = [value for name, value in step.options if name.startswith(KEEP)]
    compressor = _Compressor(module, COMPRESS_WEIGHTS.settings(step))
    names = LayerNames(module, compiler.nodes)
    unique = UniqueNames()
    layers = []
    matched: set[str] = set()
    with module.context, module.location:
        by_weights = defaultdict(list)
        for use in uses_in(module, compressor.parameters):
            by_weights[use.identity].append(use)
        for uses in by_weights.values():
            own = names.of(*(use.op for use in uses))
            name = unique.take(own[0])
            keeping = matching(patterns, (name, *own))
            matched.update(keeping)
            layers.append(compressor.store(name, uses, is_kept=bool(keeping)))
        remove_unused_ops(module)
        remove_unused_unpacking(module)
    for pattern in (each for each in patterns if each not in matched):
        compiler.warn(f"No layer with weights is called '{pattern}', so none is kept for it.")
    if not layers:
        compiler.warn("The model has no f32 weights of products, convolutions or embeddings.")
    compiler.findings = Findings(weights=compressor.parameters.save(), layers=tuple(layers))
    return program


class _Compressor:
    def __init__(self, module: Any, settings: dict[str, int]) -> None:
        self.parameters = Parameters(module)
        self._module, self._settings = module, settings
        self._precision = list(STORAGE)[settings["precision"]]
        self._unpackers: dict[CompressedWeights, Unpacker] = {}

    def store(self, name: str, uses: list[Use], *, is_kept: bool) -> StoredLayer:
        """Weights that are not finite, or would not be afterwards, stay as they are."""
        axis = uses[0].feature_axis
        turned = np.moveaxis(whole_array_of(uses[0].weights), axis, 0)
        unchanged = StoredLayer(name, "f32", turned.size, turned.nbytes)
        if is_kept or not np.isfinite(turned).all():
            return unchanged
        matrix = turned.reshape(len(turned), -1)
        new = rounded(matrix, self._precision, self._settings["group"])
        error = _relative_error(new.restored, matrix)
        if not np.isfinite(error) or (error and self._settings["only-exact"]):
            return unchanged
        with uses[0].op.location:
            if self._settings["only-round"]:
                self._put_rounded(uses, np.moveaxis(new.restored.reshape(turned.shape), 0, axis))
            else:
                self._put_compressed(uses, new)
        return StoredLayer(name, self._precision, turned.size, new.bytes, error)

    def _put_rounded(self, uses: list[Use], array: Array) -> None:
        type = uses[0].weights.value.type
        name = self.parameters.declare("rounded", array, type)
        for value in dict.fromkeys(use.weights.value for use in uses):
            with ir.InsertionPoint(value.owner):
                value.replace_all_uses_with(load_of_global(name, type))

    def _put_compressed(self, uses: list[Use], new: Rounded) -> None:
        unpacker = self._unpacker_for(uses[0], new)
        for use in uses:
            for op in all_ops(use.op):
                if op.name == "tensor.extract" and op.operands[0] == use.weights.value:
                    unpacker.replace_lookup(op, use.op)
        for value in dict.fromkeys(use.weights.value for use in uses):
            with ir.InsertionPoint(value.owner):
                value.replace_all_uses_with(unpacker.load())

    def _unpacker_for(self, use: Use, new: Rounded) -> Unpacker:
        types, arrays = {}, {self._precision: new.values, "scales": new.scales}
        for kind, array in arrays.items():
            if array is not None:
                element = ir.IntegerType.get_signless(8 * array.itemsize)
                type = ir.RankedTensorType.get(array.shape, element)
                types[self.parameters.declare(kind, array, type)] = type
        values, scales = (*types, "")[:2]
        group = self._settings["group"]
        weights = CompressedWeights(
            use.weights.shape, use.feature_axis, self._precision, group, values, scales
        )
        if weights not in self._unpackers:
            self._unpackers[weights] = Unpacker(weights, types, len(self._unpackers))
            self._unpackers[weights].declare(self._module)
        return self._unpackers[weights]


def _relative_error(new: Array, old: Array) -> float:
    if np.array_equal(new, old):
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(new - old) / np.linalg.norm(old))
