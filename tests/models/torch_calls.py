"""Small PyTorch functions, of the kinds that IREE as it comes fails on or gets wrong."""

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows, scan
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from tests.models.torch_cases import Exported

F = nn.functional
# A size that the export leaves open. It is exported at one size, and run at another.
ANY = "any"
_EXPORTED_AT, _RUN_AT = (4, 6, 8), (5, 7, 9)


def _with_row(table, at, row):
    table = table.clone()
    table[at] = row
    return table


def _halved_until_small(x):
    def halve(steps, x):
        return steps + 1, x / 2

    return torch.while_loop(lambda steps, x: x.abs().sum() > 0.1, halve, (torch.tensor(0), x))


def _doubled_at_least_once(x):
    def double(is_done, x):
        return x.abs().sum() > 50, x * 2

    return torch.while_loop(lambda is_done, x: is_done == 0, double, (torch.tensor(False), x))


def _running_sums(rows):
    return scan(lambda total, row: (total + row, total * row), torch.zeros(3), rows)


def _constants_compared(x):
    twos, set_flags = torch.full((3,), 2.0), torch.ones(3, dtype=torch.bool)
    return x * (twos > 1), x * (torch.full((3,), 2) < 2.5), x * (set_flags == 1)


def _constants_combined(x):
    halves, counts = torch.full((3,), 0.5), torch.full((3,), -7)
    results = halves + 1, counts * 0.5, counts + halves, 1 - halves, counts % 4, counts // 2
    return [x + each for each in (*results, counts == halves, counts.float(), halves.long())]


def _bags(mode):
    return lambda table, at, starts: F.embedding_bag(at, table, starts, mode=mode)


def _resized(mode, **options):
    return lambda x: F.interpolate(x, mode=mode, **options)


_BAG = (5, 3), [0, 3, 1, 4], [0, 3, 3]
_PICTURE = (1, 2, ANY, ANY)
# Each has a function and its inputs: a tuple is the shape of random floats, a list is the values.
_CALLS = {
    "views.merged_rows": (lambda x: (x + 1).view(x.shape[0] * x.shape[1], 12), (ANY, ANY, 3, 4)),
    "views.split_rows": (lambda x: x.flatten(0, 1).relu().view_as(x).sum(1), (ANY, ANY, 3)),
    "views.with_unit_axes": (lambda x: (x + 1).view(x.shape[0], 6, -1), (ANY, 2, 3, 1, ANY, 1)),
    "views.patches": (lambda x: F.unfold(x, (3, 1), padding=(1, 0)), (ANY, 2, ANY, 1)),
    "views.inferred_rows": (lambda x: (x + 1).reshape(-1, 3, 1).softmax(1), (ANY, ANY, 6)),
    "views.regrouped": (
        lambda x: x.mT.reshape(x.shape[0], -1, 4, 3).reshape(-1, 2, 3),
        (ANY, 12, ANY),
    ),
    "views.inferred_length": (
        lambda x: (x.reshape(-1, 2, 3) @ x[0, 0, :3, None]).reshape(x.shape[0], -1, 2, 2),
        (ANY, ANY, 12),
    ),
    "views.inferred_heads": (
        lambda x: (x.flatten(0, 1) + 1).view(*x.shape[:2], -1, 2),
        (ANY, ANY, 6),
    ),
    "views.strided": (lambda x: x.as_strided((x.shape[0] - 1, 2), (3, 2)), (ANY, 3)),
    "indices.last_row": (_with_row, (5, 3), [-1], (3,)),
    "indices.of_any_count": (lambda t, x: _with_row(t, x.argmax(1) - 3, 2.0), (5, 3), (ANY, 3)),
    "indices.read_from_the_end": (lambda x, at: x[:, at], (2, ANY), [-1, 0, -3]),
    "indices.clamped_slices": (lambda x: (x[-100:2], x[1:100:2], x[-2:]), (ANY, 2)),
    "indices.rolled": (lambda x: x.roll((-2, 11), (0, 1)), (ANY, 3)),
    "indices.sorted": (lambda x: (x * 2).sort(0), (ANY, 3)),
    "indices.chunks": (lambda x: x.chunk(2), (ANY, 3)),
    "indices.scattered": (lambda x: x.scatter_add(1, (x > 0).long(), x), (ANY, 3)),
    "bags.weighted": (
        lambda t, at, starts, w: F.embedding_bag(at, t, starts, mode="sum", per_sample_weights=w),
        *(*_BAG, (4,)),
    ),
    "bags.mean": (_bags("mean"), *_BAG),
    "bags.max": (_bags("max"), *_BAG),
    "control.cond": (lambda x: torch.cond(x.max() > 1, torch.exp, torch.neg, (x,)), (ANY,)),
    "control.while_loop": (_halved_until_small, (5,)),
    "control.while_loop_sure_to_start": (_doubled_at_least_once, (5,)),
    "control.scan": (_running_sums, (4, 3)),
    "control.map": (lambda x: map_rows(lambda row: row.cumsum(0), x), (ANY, 3)),
    "data.positive_rows": (lambda x: x[x[:, 1] > 0].sum(1), (7, 3)),
    "data.two_masks": (lambda x: (x.nonzero(), (x > 0).nonzero(), x[x < 0]), (ANY, 2)),
    "data.unique": (lambda x: torch.unique(x, return_counts=True), [3, 1, 3, 2, 1]),
    "data.repeated": (lambda x, n: x.repeat_interleave(n, 0), (3, 2), [2, 0, 3]),
    "spectra.real": (lambda x: torch.fft.rfft(x).abs(), (2, 24)),
    "spectra.any_length": (lambda x: torch.fft.irfft(torch.fft.rfft(x) * 2), (2, ANY)),
    "spectra.plane": (lambda x: torch.view_as_real(torch.fft.fft2(x)), (2, 5, 6)),
    "spectra.long": (lambda x: torch.fft.fft(x).real, (1200,)),
    "spectra.stft": (
        lambda x: torch.stft(x, 16, 4, window=torch.hann_window(16), return_complex=True).abs(),
        (ANY, 64),
    ),
    "spectra.rotary": (lambda x: torch.view_as_complex(x) * torch.polar(*x.unbind(-1)), (ANY, 2)),
    "algebra.solve": (torch.linalg.solve, (3, 3), (3,)),
    "algebra.inverse": (lambda a: (a.inverse(), a.det()), (ANY, 3, 3)),
    "algebra.cholesky": (lambda a: torch.linalg.cholesky(a @ a.T + torch.eye(3)), (3, 3)),
    "resizing.nearest": (_resized("nearest", scale_factor=1.5), _PICTURE),
    "resizing.bilinear": (_resized("bilinear", scale_factor=1.5), _PICTURE),
    "resizing.to_a_whole_size": (_resized("nearest", scale_factor=0.6), (ANY, 1, 5, ANY)),
    "resizing.on_a_boundary": (_resized("nearest-exact", size=3), (1, 2, 4)),
    "resizing.bicubic": (_resized("bicubic", size=(5, 4), align_corners=True), _PICTURE),
    "resizing.antialiased": (_resized("bilinear", size=(3, 2), antialias=True), _PICTURE),
    "pooling.adaptive": (lambda x: F.adaptive_avg_pool2d(x, (3, 2)), _PICTURE),
    "pooling.rounded_up": (lambda x: F.max_pool2d(x, 2, 2, ceil_mode=True), _PICTURE),
    "constants.compared": (_constants_compared, (3,)),
    "constants.combined": (_constants_combined, (3,)),
    "scalars.compared": (lambda x: (x == 0.1, x > 0.1), [0.1, 0.2]),
    "scalars.softmax": (lambda x: x.softmax(0), ()),
    "layers.group_norm": (lambda x, w: F.group_norm(x, 2, w, w), (ANY, 4, ANY), (4,)),
    "layers.rrelu": (F.rrelu, (6,)),
}


class _Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return tree_leaves(self.function(*inputs))


def operators():
    return _CALLS


def _input(form, sizes):
    if isinstance(form, list):
        return torch.tensor(form)
    return torch.randn([sizes[axis % 3] if size == ANY else size for axis, size in enumerate(form)])


def exported(call, dynamic=True):
    torch.manual_seed(0)
    model, forms = _Function(call[0]), call[1:]
    example, inputs = ([_input(form, at) for form in forms] for at in (_EXPORTED_AT, _RUN_AT))
    axes = tuple({n: Dim.DYNAMIC for n, size in enumerate(form) if size == ANY} for form in forms)
    program = torch.export.export(model, tuple(example), dynamic_shapes={"inputs": axes})
    return Exported(program, inputs, model(*inputs), model, example, axes)
