"""Calls of PyTorch's operators whose operands must agree in ways that a schema does not tell.

A form gives the leading arguments of a call. The others are guessed by their names.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from passbench.engine.fuzzing import tensors
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Shape, fixed
from passbench.engine.model.arrays import Array

Form = Callable[[Draft, str, Value], list[Any]]
_FORMS: list[tuple[str, Form]] = []
_MOST_ELEMENTS = 20_000


def leading_arguments(draft: Draft, op: str, x: Value) -> list[Any]:
    """Empty for an operator that has no form."""
    name = op.removeprefix("aten.").removesuffix(".default")
    form = next((form for pattern, form in _FORMS if re.fullmatch(pattern, name)), None)
    return form(draft, name, x) if form else []


def _form_of(pattern: str) -> Callable[[Form], Form]:
    def register(form: Form) -> Form:
        _FORMS.append((pattern, form))
        return form

    return register


def _require_rank(x: Value, *ranks: int) -> None:
    if x.rank not in ranks:
        raise Rejected


def _like(draft: Draft, x: Value, *shape: Any) -> Value:
    return draft.tensor(shape, x.dtype, constant=draft.chance(0.5))


def _made(draft: Draft, shape: Shape, dtype: str, make: Callable[[Any], Array]) -> Value:
    """`make` takes the lengths of the axes."""
    arrays = [np.asarray(make(lengths), dtype) for lengths in tensors.by_run(shape)]
    return draft.given(arrays, constant=draft.chance(0.3))


def _near_one(draft: Draft, x: Value, *shape: Any) -> Value:
    return _made(draft, shape, x.dtype, lambda lengths: draft.numbers.uniform(-1.2, 1.2, lengths))


@_form_of("addmm|addmv|addbmm|baddbmm")
def _product_and_term(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 3 if "bmm" in name else 2)
    *batch, rows, depth = x.shape
    if name == "addmv":
        return [_like(draft, x, rows), x, _like(draft, x, depth)]
    columns = draft.size()
    term = _like(draft, x, *draft.pick((), (columns,), (rows, columns)))
    return [term, x, _like(draft, x, *batch, depth, columns)]


@_form_of("bilinear")
def _bilinear(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 2, 3)
    width, features = draft.shape(2)
    other = _like(draft, x, *x.shape[:-1], width)
    weights = _like(draft, x, features, x.shape[-1], width)
    return [x, other, weights, draft.pick(None, _like(draft, x, features))]


@_form_of(
    "det|logdet|inverse|linalg_(det|inv|matrix_power|matrix_exp|slogdet|cholesky|solve)|slogdet|"
    "matrix_(power|exp)|cholesky(_inverse|_solve)?|linalg_solve_triangular|triangular_solve"
)
def _square_matrices(draft: Draft, name: str, x: Value) -> list[Any]:
    """Few square matrices flow, and few of those are well-conditioned."""
    _require_rank(x, 2, 3, 4)
    *batch, size, _ = x.shape
    if max(size) ** 2 * max(map(max, batch), default=1) > _MOST_ELEMENTS:
        raise Rejected

    def near_identity(lengths: tuple[int, ...]) -> Array:
        noise = draft.numbers.standard_normal((2, *lengths)) / (4 * max(lengths[-1], 1) ** 0.5)
        a = np.eye(lengths[-1]) + (noise[0] + 1j * noise[1] if "complex" in x.dtype else noise[0])
        if "cholesky" in name or "triangular" in name:
            return np.asarray(a @ a.conj().swapaxes(-1, -2))
        # With its rows in another order, it needs pivoting.
        return np.asarray(a[..., draft.numbers.permutation(lengths[-1]), :])

    a = _made(draft, (*batch, size, size), x.dtype, near_identity)
    if "solve" in name:
        return [a, x] if name.startswith("linalg") else [x, a]
    return [a]


@_form_of(r"searchsorted\.\w+|bucketize\.Tensor|histogram\.bins_tensor")
def _sorted_boundaries(draft: Draft, name: str, x: Value) -> list[Any]:
    """Among boundaries that are out of order, a search finds anything."""
    batch = draft.pick((), x.shape[:-1]) if name == "searchsorted.Tensor" else ()
    unsorted = draft.tensor((*batch, draft.size()), x.dtype)
    arrays = [np.sort(each.astype(np.complex128)).real for each in unsorted.arrays]
    boundaries = draft.given([each.astype(x.dtype) for each in arrays], constant=draft.chance(0.4))
    if name == "searchsorted.Scalar":
        return [boundaries]
    return [boundaries, x] if name.startswith("searchsorted") else [x, boundaries]


@_form_of(r"grid_sampler(_\dd)?")
def _picture_and_grid(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 4, 5)
    places = [fixed(length) for length in draft.random.sample(range(1, 8), x.rank - 2)]
    grid = _near_one(draft, x, x.shape[0], *places, fixed(x.rank - 2))
    return [x, grid, draft.pick(0, 0, 1, 2), draft.pick(0, 1, 2)]


@_form_of("affine_grid_generator")
def _affine_maps(draft: Draft, name: str, x: Value) -> list[Any]:
    if "float" not in x.dtype:
        raise Rejected
    rank = draft.pick(2, 3)
    size = draft.random.sample(range(1, 9), rank + 2)
    return [_like(draft, x, fixed(size[0]), fixed(rank), fixed(rank + 1)), size]


@_form_of("convolution")
def _convolution(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 3, 4, 5)
    channels = min(x.shape[1])
    groups = draft.pick(1, max(channels, 1))
    features = groups * draft.pick(1, 2, 5)
    is_transposed = draft.chance(0.4)
    sides = (channels, features // groups) if is_transposed else (features, channels // groups)
    window, stride, padding, dilation = (
        [draft.pick(*choices) for _ in x.shape[2:]]
        for choices in ((1, 2, 3), (1, 1, 2, 3), (0, 1, 2), (1, 1, 2))
    )
    weights = _near_one(draft, x, *map(fixed, (*sides, *window)))
    bias = draft.pick(None, _like(draft, x, fixed(features)))
    more = [draft.random.randrange(step) if is_transposed else 0 for step in stride]
    return [x, weights, bias, stride, padding, dilation, is_transposed, more, groups]


@_form_of(r"(gru|lstm|rnn_tanh|rnn_relu)_cell")
def _cell(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 2)
    width = draft.pick(3, 8, 17)
    gates = fixed(width * {"gru_cell": 3, "lstm_cell": 4}.get(name, 1))
    states = [_near_one(draft, x, x.shape[0], fixed(width)) for _ in range(2)]
    weights = [_near_one(draft, x, gates, depth) for depth in (x.shape[1], fixed(width))]
    biases = [draft.pick(None, _near_one(draft, x, gates)) for _ in range(2)]
    return [x, states if name == "lstm_cell" else states[0], *weights, *biases]


@_form_of(r"embedding_bag(\.padding_idx)?")
def _bags(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 2)
    count = draft.size()
    rows = max(min(x.shape[0]), 1)
    indices = _made(draft, (count,), "int64", lambda n: draft.numbers.integers(0, rows, n))
    offsets = draft.constant([0, *np.sort(draft.numbers.integers(0, min(count) + 1, 3))], "int64")
    weights = draft.pick(None, _like(draft, x, count))
    arguments = [x, indices, offsets, False, draft.pick(0, 0, 1, 2), False, weights, False]
    return [*arguments, draft.pick(None, 0)] if "padding" in name else arguments


@_form_of("istft")
def _spectrum(draft: Draft, name: str, x: Value) -> list[Any]:
    _require_rank(x, 2, 3)
    length = 2 * (x.shape[-2][0] - 1)
    window = _made(
        draft, (fixed(max(length, 0)),), "float32", lambda n: draft.numbers.random(n) + 1
    )
    return [x, length, draft.pick(None, 1, 2), None, window]


@_form_of("one_hot")
def _classes(draft: Draft, name: str, x: Value) -> list[Any]:
    count = draft.pick(1, 3, 17)
    return [_made(draft, x.shape, "int64", lambda n: draft.numbers.integers(0, count, n)), count]


@_form_of(r"max_unpool\dd")
def _places_in_planes(draft: Draft, name: str, x: Value) -> list[Any]:
    rank = int(name[-2])
    _require_rank(x, rank + 1, rank + 2)
    sizes = [max(size) + draft.pick(0, 1, 3) for size in x.shape[-rank:]]

    def places(lengths: tuple[int, ...]) -> Array:
        orders = draft.numbers.random((*lengths[:-rank], math.prod(sizes))).argsort(-1)
        return orders[..., : math.prod(lengths[-rank:])].reshape(lengths)

    if math.prod(sizes) * math.prod(map(max, x.shape[:-rank])) > _MOST_ELEMENTS:
        raise Rejected
    window = [[1] * rank, [0] * rank] if rank == 3 else []
    return [x, _made(draft, x.shape, "int64", places), sizes, *window]
