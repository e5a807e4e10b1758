"""Large tensors, which stay outside the graph so that no pass copies, hashes or prints them."""

from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from passbench.engine.frontends.onnx.program import Weights
from passbench.engine.frontends.onnx.rewrites.values import Array


class HeldTensor(ir.ExternalTensor):
    """Serializes as a reference into the store, and reads from there only when asked."""

    __slots__ = ("_store",)

    def __init__(self, store: Weights, location: str, like: ir.TensorProtocol) -> None:
        shape = ir.Shape(like.shape.numpy())
        super().__init__(location, None, None, like.dtype, shape=shape, name=like.name or "")
        self._store = store

    @staticmethod
    def holding(store: Weights, tensor: ir.TensorProtocol) -> "HeldTensor":
        location = f"#{len(store)}"
        packed = tensor.dtype.bitwidth < 8
        store[location] = np.frombuffer(tensor.tobytes(), np.uint8) if packed else tensor.numpy()
        return HeldTensor(store, location, tensor)

    def numpy(self) -> Array:
        data = self._store[str(self.location)]
        if isinstance(data, onnx.TensorProto):
            return onnx.numpy_helper.to_array(data)
        if self.dtype.bitwidth < 8:
            return ir.PackedTensor(data, self.dtype, shape=self.shape).numpy()
        if data.dtype == self.dtype.numpy():
            return data.reshape(self.shape.numpy())
        return data.view(self.dtype.numpy()).reshape(self.shape.numpy())

    def __array__(self, dtype: Any = None) -> Array:
        return np.asarray(self.numpy(), dtype)

    def tobytes(self) -> bytes:
        return ir.Tensor(self.numpy(), self.dtype).tobytes()
