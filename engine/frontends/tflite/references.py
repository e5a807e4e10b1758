"""Runs a `.tflite` file in LiteRT. For workers."""

from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.frontends.tflite.flatbuffer import LiteFile, text_of
from passbench.engine.frontends.tflite.in_floats import compute_in_floats, dynamic_range_operators
from passbench.engine.frontends.tflite.layers import subgraph_index, tensors_in
from passbench.engine.frontends.tflite.preparation import DETECTION, detection_options
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array


class LiteRT(OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        file = LiteFile(call.source.path)
        index = subgraph_index(file.model, call.entry)
        graph = file.model.subgraphs[index]
        arrays = (array for _, array in call.arguments)
        self._inputs = dict(zip(tensors_in(graph.inputs), arrays, strict=True))
        self._outputs = tensors_in(graph.outputs)
        self._detections = [
            operator
            for owner, operator, name in file.operators()
            if owner is graph and name == DETECTION
        ]
        self._interpreter = _interpreter_for(file, call)
        # Only a signature reaches any subgraph but the first.
        signatures = file.model.signatureDefs if index else ()
        self._signature = next((s for s in signatures if s.subgraphIndex == index), None)
        if self._signature:
            key = text_of(self._signature.signatureKey)
            self._runner = self._interpreter.get_signature_runner(key)
        else:
            for place, array in self._inputs.items():
                self._interpreter.resize_tensor_input(place, array.shape)
            self._interpreter.allocate_tensors()

    def invoke(self) -> None:
        if self._signature:
            given = {text_of(x.name): self._inputs[x.tensorIndex] for x in self._signature.inputs}
            self._results = self._runner(**given)
        else:
            for place, array in self._inputs.items():
                self._interpreter.set_tensor(place, array)
            self._interpreter.invoke()

    def outputs(self) -> list[Array]:
        """Past the number of detections, LiteRT leaves whatever was in its memory."""
        arrays = self._arrays()
        by_place = dict(zip(self._outputs, arrays, strict=True))
        for operator in self._detections:
            *lists, count = (by_place.get(place) for place in operator.outputs)
            for each in lists:
                if each is not None and count is not None:
                    each[:, int(count[0]) * _classes_of_each(operator) :] = 0
        return arrays

    def _arrays(self) -> list[Array]:
        if self._signature:
            names = {x.tensorIndex: text_of(x.name) for x in self._signature.outputs}
            return [self._results[names[place]] for place in self._outputs]
        return [self._interpreter.get_tensor(place) for place in self._outputs]


def _classes_of_each(detection: Any) -> int:
    options = detection_options(detection)
    return 1 if options.get("use_regular_nms") else int(options["max_classes_per_detection"])


def _interpreter_for(file: LiteFile, call: SourceCall) -> Any:
    if not call.exact:
        return Interpreter(call.source.path, num_threads=call.threads)
    # A dynamic-range layer rounds its activations for speed, and each kernel in a way of its own.
    for graph, operator, name in dynamic_range_operators(file):
        if name != "EMBEDDING_LOOKUP":
            compute_in_floats(file, graph, operator)
    model = {"model_content": file.packed()} if file.is_edited else {"model_path": call.source.path}
    # The reference kernels round as the specification says; the optimized ones need not.
    kernels = OpResolverType.BUILTIN_REF
    # With more threads, the order of a detector's equal scores depends on which finishes first.
    return Interpreter(**model, num_threads=1, experimental_op_resolver_type=kernels)
