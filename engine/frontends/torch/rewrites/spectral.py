"""Fourier transforms of any length and rank, as matrix products on real tensors."""

from typing import Any

from passbench.engine.formulas import fourier
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.torch.rewrites.arrays import xp
from passbench.engine.frontends.torch.rewrites.complex_numbers import conjugate, joined, parts
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import is_known, part_of

# The values of `normalization`: 0 leaves the sums as they are.
_BY_ROOT, _BY_LENGTH = 1, 2
_KINDS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
_PUBLIC_FFTS = " ".join(f"fft_{kind}{rank}" for kind in _KINDS for rank in ("", "2", "n"))


@rewrites("_fft_c2c")
def complex_fft(z: Value, axes: list[int], normalization: int, forward: bool) -> Value:
    """Compute an FFT as products with the matrix of the transform."""
    return joined(*_along_axes(parts(z), axes, normalization, forward))


@rewrites("_fft_r2c")
def real_fft(x: Value, axes: list[int], normalization: int, onesided: bool) -> Value:
    """Compute an FFT as products with the matrix of the transform."""
    *others, last = axes
    length = x.shape[last]
    kept = length // 2 + 1 if onesided else length
    half = fourier.transform(xp, x.movedim(last, -1), length, fourier.FORWARD, kept)
    half = _moved(half, -1, last).scaled(_scale(length, normalization, x))
    return joined(*_along_axes(half, others, normalization, True))


@rewrites("_fft_c2r")
def inverse_real_fft(z: Value, axes: list[int], normalization: int, length: Any) -> Value:
    """Compute an inverse FFT as products with the matrix of the transform."""
    *others, last = axes
    half = _moved(_along_axes(parts(z), others, normalization), last, -1)
    half = half.map(lambda part: part_of(part, -1, 0, length // 2 + 1))
    signal = fourier.real_signal(xp, half, length)
    return signal.movedim(-1, last) * _scale(length, normalization, signal)


@rewrites(_PUBLIC_FFTS, takes_operator=True)
def fft_of_any_size(operator: Any, x: Value, lengths: Any, axes: Any, norm: str | None) -> Value:
    """Compute an FFT as products with the matrix of the transform."""
    kind = operator.__name__.removeprefix("fft_")
    is_inverse = kind.startswith("i")
    takes_half = kind.startswith(("irfft", "hfft"))
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    if isinstance(axes, int):
        lengths = None if lengths is None else [lengths]
        axes = [axes]
    axes = [axis % x.dim() for axis in axes or range(-len(lengths or x.shape), 0)]
    sizes = [x.shape[axis] for axis in axes]
    if takes_half:
        sizes[-1] = 2 * (sizes[-1] - 1)
    for place, length in enumerate(lengths or ()):
        if not (isinstance(length, int) and length < 0):
            is_halved = takes_half and place == len(axes) - 1
            sizes[place] = length
            x = _resized(x, axes[place], length // 2 + 1 if is_halved else length)
    is_scaled = (norm == "forward") != is_inverse
    scaling = _BY_ROOT if norm == "ortho" else _BY_LENGTH if is_scaled else 0
    # The transforms of Hermitian signals are those of real ones, in the other direction.
    if takes_half:
        return inverse_real_fft(x if is_inverse else conjugate(x), axes, scaling, sizes[-1])
    if kind.startswith(("rfft", "ihfft")):
        half = real_fft(x, axes, scaling, True)
        return conjugate(half) if is_inverse else half
    return complex_fft(x, axes, scaling, not is_inverse)


def _resized(z: Value, axis: int, length: Any) -> Value:
    """Cut off, or filled up with zeros."""
    places = torch.arange(length)
    size = z.shape[axis]
    if is_known(length <= size):
        return part_of(z, axis, 0, length)
    real, imaginary = (
        torch.where(places < size, x.movedim(axis, -1)[..., places.clamp(max=size - 1)], 0)
        for x in parts(z)
    )
    return (joined(real, imaginary) if z.is_complex() else real).movedim(-1, axis)


def _along_axes(
    z: Complex[Value], axes: list[int], normalization: int, forward: bool = False
) -> Complex[Value]:
    sign = fourier.FORWARD if forward else fourier.INVERSE
    for axis in axes:
        length = z.real.shape[axis]
        z = fourier.transform(xp, _moved(z, axis, -1), length, sign)
        z = _moved(z, -1, axis).scaled(_scale(length, normalization, z.real))
    return z


def _moved(z: Complex[Value], source: int, destination: int) -> Complex[Value]:
    return z.map(lambda part: part.movedim(source, destination))


def _scale(length: Any, normalization: int, like: Value) -> Any:
    power = {_BY_ROOT: -0.5, _BY_LENGTH: -1.0}.get(normalization, 0.0)
    if isinstance(length, int) or not power:
        return length**power if power else 1.0
    return like.new_full((), length) ** power


@rewrites("stft.default stft.center")
def stft(
    x: Value, length: int, hop: int | None, window_length: int | None, window: Value, *options: Any
) -> Value:
    """Gather the frames of a short-time transform, and take the FFT of each."""
    # One overload also pads, and has two more options for that.
    if len(options) > 4:
        center, mode, *rest = options
        options = tuple(rest)
        if center:
            x = torch.nn.functional.pad(x[None], (length // 2, length // 2), mode)[0]
    normalized, onesided, as_complex, aligned = options
    if aligned:
        return NotImplemented
    hop = hop or length // 4
    window = _centered(window, window_length or length, length)
    starts = torch.arange((x.shape[-1] - length) // hop + 1) * hop
    frames = x[..., starts[:, None] + torch.arange(length)] * window
    last = [frames.dim() - 1]
    scaling = _BY_ROOT if normalized else 0
    if frames.is_complex():
        spectrum = complex_fft(frames, last, scaling, True).mT
    else:
        spectrum = real_fft(frames, last, scaling, onesided is not False).mT
    return spectrum if as_complex or frames.is_complex() else torch.view_as_real(spectrum)


@rewrites("istft")
def inverse_stft(
    spectrum: Value,
    length: int,
    hop: int | None,
    window_length: int | None,
    window: Value,
    *options: Any,
) -> Value:
    """Transform each frame back, add them up where they overlap, and divide by the windows."""
    center, normalized, _, wanted, as_complex = options
    hop = hop or length // 4
    window = _centered(window, window_length or length, length)
    last = [spectrum.dim() - 1]
    scaling = _BY_ROOT if normalized else _BY_LENGTH
    if as_complex:
        frames = complex_fft(spectrum.mT, last, scaling, False)
    else:
        frames = inverse_real_fft(spectrum.mT, last, scaling, length)
    count = frames.shape[-2]
    places = (torch.arange(count)[:, None] * hop + torch.arange(length)).flatten()
    start = length // 2 if center else 0
    covered = length + hop * (count - 1)
    wanted = covered - 2 * start if wanted is None else wanted

    def overlapped(frames: Value) -> Value:
        samples = frames.flatten(-2).movedim(-1, 0)
        room = samples.new_zeros((torch.sym_max(covered, start + wanted), *samples.shape[1:]))
        return part_of(room.index_put((places,), samples, True), 0, start, wanted).movedim(0, -1)

    weights = overlapped((window * window).expand(count, length))
    return overlapped(frames * window) / torch.where(weights == 0, 1, weights)


def _centered(window: Value, size: int, length: int) -> Value:
    """In a frame of that length."""
    window = torch.ones(size) if window is None else window
    margin = (length - size) // 2
    return torch.nn.functional.pad(window, (margin, length - size - margin))
