"""Runs an untouched `.tflite` file in LiteRT. For workers."""

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array


class LiteRT(OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        # The reference kernels round as the specification says; the optimized ones need not.
        kernels = OpResolverType.BUILTIN_REF if call.exact else OpResolverType.AUTO
        self._interpreter = interpreter = Interpreter(
            call.source.path, num_threads=call.threads, experimental_op_resolver_type=kernels
        )
        places = [each["index"] for each in interpreter.get_input_details()]
        self._inputs = list(zip(places, (array for _, array in call.arguments), strict=True))
        for place, array in self._inputs:
            interpreter.resize_tensor_input(place, array.shape)
        interpreter.allocate_tensors()

    def invoke(self) -> None:
        for place, array in self._inputs:
            self._interpreter.set_tensor(place, array)
        self._interpreter.invoke()

    def outputs(self) -> list[Array]:
        details = self._interpreter.get_output_details()
        return [self._interpreter.get_tensor(each["index"]) for each in details]
