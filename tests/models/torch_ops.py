"""PyTorch's own operator samples, `op_db`, as exported programs."""

import functools
import io
import itertools
import random

import torch
from torch.export import Dim
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from tests.models.torch_cases import Exported

SAMPLES = 3
_MOST_LOOKED_AT = 60
_MOST_ELEMENTS = 20_000
# Each of their samples draws random numbers, is not of dense tensors, or does not export.
WITHOUT_A_CASE = """
    _batch_norm_with_update allclose bernoulli broadcast_shapes cauchy corrcoef cov equal
    exponential geometric item jiterator_2inputs_2outputs jiterator_4inputs_with_extra_args
    jiterator_binary jiterator_binary_return_by_ref jiterator_unary linalg.lstsq
    linalg.lstsq.grad_oriented log_normal multinomial nn.functional.ctc_loss
    nn.functional.fractional_max_pool3d nn.functional.gaussian_nll_loss nn.functional.unfold normal
    normal.in_place normal.number_mean pca_lowrank rand_like randint randint_like randn randn_like
    sparse.mm.reduce sparse.sampled_addmm svd_lowrank to_sparse uniform
""".split()


class _Samples(torch.nn.Module):
    """Several samples of one op. Every tensor of a sample is an input."""

    def __init__(self, op, samples):
        super().__init__()
        self.op = op.op
        self.trees = [tree_flatten((s.input, s.args, s.kwargs)) for s in samples]
        self.inputs = [x.detach().contiguous().clone() for t in self.trees for x in _tensors(t[0])]

    def forward(self, *inputs):
        given, results = iter(inputs), []
        for leaves, tree in self.trees:
            leaves = [next(given) if isinstance(x, torch.Tensor) else x for x in leaves]
            first, args, kwargs = tree_unflatten(leaves, tree)
            results += tree_leaves(self.op(first, *args, **kwargs))
        return _tensors(results)


def _tensors(leaves):
    return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]


@functools.cache
def operators():
    """By name, those that take float32 and whose result is determined."""
    from torch.testing._internal.common_methods_invocations import op_db

    return {
        ".".join(filter(None, (op.name, op.variant_test_name))): op
        for op in op_db
        if torch.float32 in op.supported_dtypes("cpu") and not op.has_nondeterministic_output
    }


def seeded_sample(count):
    """The names of so many ops, each of which has a case."""
    names = [name for name in operators() if name not in WITHOUT_A_CASE]
    return random.Random(count).sample(names, count)


def exported(op, dynamic=False, only=None):
    """Samples from the start, the middle and the end of the op's list. None if none exports.

    With `dynamic`, each axis that the export can leave open is left open. `only` picks one sample.
    """
    torch.manual_seed(0)
    samples = itertools.islice(op.sample_inputs("cpu", torch.float32), _MOST_LOOKED_AT)
    usable = [sample for sample in samples if _is_usable(op, sample)]
    places = {(len(usable) - 1) * n // (SAMPLES - 1) for n in range(SAMPLES)} if usable else ()
    chosen = [usable[place] for place in sorted(places)]
    chosen = chosen if only is None else chosen[only : only + 1]
    if chosen and (together := _export(op, chosen, dynamic)):
        return together
    chosen = [sample for sample in chosen if _export(op, [sample], dynamic)]
    return _export(op, chosen, dynamic) if chosen else None


def _is_usable(op, sample):
    """It has dense tensors with elements going in and out, and draws no random numbers."""
    given = _tensors(tree_leaves((sample.input, sample.args, sample.kwargs)))
    if not all(map(_is_plain, given)):
        return False
    try:
        model = _Samples(op, [sample])
        with _Draws() as draws:
            results = model(*(x.clone() for x in model.inputs))
    except Exception:
        return False
    return results and all(map(_is_plain, results)) and not draws.happened


class _Draws(TorchDispatchMode):
    """Watches each operator, since a sample may put the generator's state back."""

    happened = False

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        state, result = torch.get_rng_state(), operator(*arguments, **keywords or {})
        self.happened |= not torch.equal(state, torch.get_rng_state())
        return result


def _is_plain(tensor):
    return tensor.layout == torch.strided and 0 < tensor.numel() <= _MOST_ELEMENTS


def _export(op, samples, dynamic):
    model = _Samples(op, samples)
    shapes = tuple(dict.fromkeys(range(x.dim()), Dim.AUTO) for x in model.inputs)
    try:
        example = tuple(x.clone() for x in model.inputs)
        open_axes = {"inputs": shapes} if dynamic and shapes else None
        program = torch.export.export(model, example, dynamic_shapes=open_axes)
        torch.export.save(program, io.BytesIO())
    except Exception:
        return None
    inputs = _at_other_sizes(model, program) if dynamic else model.inputs
    expected = model(*(x.clone() for x in inputs))
    return Exported(program, inputs, expected, model, model.inputs, shapes if dynamic else None)


def _at_other_sizes(model, program):
    """Each open axis one longer, if the export allows that. A fixed size would else go unseen."""
    inputs = []
    for x, node in zip(model.inputs, _placeholders(program), strict=True):
        for axis, size in enumerate(node.meta["val"].shape):
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                x = torch.cat([x, x.narrow(axis, 0, 1)], axis)
        inputs.append(x)
    # A repeated row makes a matrix singular, and a repeated index leaves a write's result open.
    is_plain = all(x.is_floating_point() for x in inputs)
    inputs = [x * (1 - torch.rand_like(x) / 8) for x in inputs] if is_plain else model.inputs
    try:
        program.module()(*(x.clone() for x in inputs))
        model(*(x.clone() for x in inputs))
    except Exception:
        return model.inputs
    return inputs


def _placeholders(program):
    own = program.graph_signature.user_inputs
    return [node for node in program.graph.find_nodes(op="placeholder") if node.name in own]
