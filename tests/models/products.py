"""Random ONNX graphs round products and convolutions, which the flags for speed rearrange.

Their sizes are drawn from a few names, so that one size often stands on several axes.
"""

import numpy as np
from onnx import helper

from tests.models.graphs import Maker, outputs_of

NAMES = ("p", "q", "r")
# On both sides of the tiles of 8, 16, 64 and 128.
SIZES = ({"p": 3, "q": 65, "r": 17}, {"p": 130, "q": 2, "r": 67}, {"p": 1, "q": 129, "r": 8})


class Products(Maker):
    def size(self):
        return self.pick(*NAMES, *NAMES, 1, 4, 19, 70)

    def named(self, *shape):
        x = self.x(*(SIZES[0].get(size, size) for size in shape))
        for axis, size in enumerate(shape):
            if size in NAMES:
                self.name_axis(x, axis, size)
        return x

    def matrix(self, *shape):
        """An input, a weight, or what an op has made of one."""
        if not {*shape} & {*NAMES} and self.pick(False, True):
            return self.array(*shape)
        turned = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        return self.pick(
            lambda: self.named(*shape),
            lambda: self.Relu(self.named(*shape)),
            lambda: self.Softmax(self.named(*shape), axis=-1),
            lambda: self.Transpose(self.named(*(shape[n] for n in turned)), perm=turned),
        )()

    def product(self):
        batch = self.pick((), (2,), (self.pick(*NAMES),), (2, 3))
        rows, depth, features = self.size(), self.size(), self.size()
        x = self.Identity(self.matrix(*batch, rows, depth))
        y = self.MatMul(x, self.matrix(*self.pick((), batch), depth, features))
        return self.pick(
            lambda: y,
            lambda: self.Add(y, self.named(features)),
            lambda: self.Mul(y, self.named(*batch, rows, 1)),
            lambda: self.Add(y, self.named(*batch, rows, features)),
            lambda: self.Sub(y, self.ReduceSum(x, [-1])),
            lambda: self.Sub(y, self.ReduceMax(y, [-2])),
            lambda: self.MatMul(self.Softmax(y, axis=-1), self.matrix(*batch, features, 5)),
            lambda: self.Concat(y, self.Relu(y), axis=self.pick(-1, -2)),
            lambda: self.Reshape(self.Tanh(y), [-1]),
        )()

    def convolution(self):
        channels, features = self.pick(1, 3, 8), self.pick(4, 17)
        image = self.named(self.pick(1, 2), channels, *self.random.sample(["q", "r", 9, 66], 2))
        side = self.pick(1, 2, 3)
        weights = self.array(features, channels, side, side)
        sliding = {"pads": [side // 2] * 4, "strides": [self.pick(1, 2)] * 2}
        y = self.Conv(image, weights, self.pick(None, self.array(features)), **sliding)
        return self.pick(y, self.Relu(y))

    def cases_for(self, model):
        """Inputs at each of the SIZES, with what ONNX Runtime gives for them."""
        for sizes in SIZES:
            inputs = {}
            for each in model.graph.input:
                tensor = each.type.tensor_type
                shape = [sizes.get(axis.dim_param, axis.dim_value) for axis in tensor.shape.dim]
                dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
                inputs[each.name] = self.array(*shape, dtype=np.dtype(dtype))
            yield inputs, outputs_of(model, inputs)
