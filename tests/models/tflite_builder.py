"""Writes TFLite models op by op, with subgraphs and signatures."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models.tflite_writer import make, packed


class Lite:
    """Builds a TFLite file. `graph` starts a subgraph; tensors and ops go into the latest one."""

    def __init__(self):
        self.model = make(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[make("Buffer")]
        )
        self.graph("main")

    def graph(self, name):
        self.now = make("SubGraph", name=name, tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.now)

    def tensor(self, shape, dtype="float32", scale=None, zero=0, axis=0, **fields):
        name = f"{self.now.name}_{len(self.now.tensors)}"
        kind = getattr(schema.TensorType, dtype.upper())
        tensor = make("Tensor", name=name, shape=[abs(n) for n in shape], type=kind, hasRank=True)
        vars(tensor).update(fields, shapeSignature=list(shape) if -1 in shape else None)
        if scale is not None:
            scales = np.float32(scale).reshape(-1)
            tensor.quantization = make(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=np.full(scales.size, zero, np.int64),
                quantizedDimension=axis,
            )
        self.now.tensors.append(tensor)
        return len(self.now.tensors) - 1

    def input(self, *form, **fields):
        self.now.inputs.append(self.tensor(*form, **fields))
        return self.now.inputs[-1]

    def output(self, *form, **fields):
        self.now.outputs.append(self.tensor(*form, **fields))
        return self.now.outputs[-1]

    def constant(self, array, *form, **fields):
        array = np.asarray(array)
        self.model.buffers.append(make("Buffer", data=array.ravel().view(np.uint8)))
        buffer = len(self.model.buffers) - 1
        return self.tensor(array.shape, array.dtype.name, *form, buffer=buffer, **fields)

    def op(self, name, inputs, outputs, options=None, version=1, **fields):
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(
            make(
                "OperatorCode",
                builtinCode=code,
                deprecatedBuiltinCode=min(code, 127),
                version=version,
            )
        )
        results = outputs if isinstance(outputs, list) else [outputs]
        index = len(self.model.operatorCodes) - 1
        operator = make("Operator", opcodeIndex=index, inputs=inputs, outputs=results)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = make(f"{options}Options", **fields)
        self.now.operators.append(operator)
        return outputs

    def sign(self):
        """Makes each subgraph a signature of the same name."""

        def names(graph, tensors):
            return [make("TensorMap", name=graph.tensors[n].name, tensorIndex=n) for n in tensors]

        self.model.signatureDefs = [
            make(
                "SignatureDef",
                signatureKey=graph.name,
                subgraphIndex=number,
                inputs=names(graph, graph.inputs),
                outputs=names(graph, graph.outputs),
            )
            for number, graph in enumerate(self.model.subgraphs)
        ]

    def save(self, path):
        path.write_bytes(packed(self.model))
        return path
