"""The counts as Markdown."""

from tests.benchmarks.gpu_counts.figures import MULTIPROCESSORS

_NOTHING = "–"
_FILLING = f"Time in {MULTIPROCESSORS} workgroups or more"
_CALL_COLUMNS = (
    "Loaded in products",
    "Launches",
    "Spills",
    "Multiply-adds",
    "The worst",
    _FILLING,
)
_KERNEL_COLUMNS = (
    "Launches",
    "Workgroups",
    "Loaded",
    "Multiplications",
    "Multiply-adds",
    "Spills",
    "Estimate",
)


def table_of_calls(rows):
    """Each has a title, an architecture, our counts, and stock's or None."""
    lines = [_head(("Call", "GPU"), _CALL_COLUMNS)]
    for title, arch, ours, stock in rows:
        cells = (
            _compared(ours, stock, "product_bytes", _megabytes, lambda x: f"1/{1 / x:.1f}"),
            _compared(ours, stock, "launches", str, lambda x: f"{x:.2f}x"),
            _compared(ours, stock, "spills", str),
            _compared(ours, stock, "multiply_add_share", _percent),
            _compared(ours, stock, "worst_multiply_add_share", _percent),
            _cell(ours.filling_share, _percent),
        )
        lines.append(_row(title, f"`{arch}`", *cells))
    return "\n".join(lines)


def table_of_kernels(counts):
    lines = [_head(("Kernel", "Notes"), _KERNEL_COLUMNS)]
    for each in counts.kernels:
        notes = {"product": each.is_product, "depends on data": each.depends_on_data}
        row = _row(
            f"`{each.name}`",
            ", ".join(note for note, holds in notes.items() if holds),
            str(each.launches),
            f"{each.workgroups:,}",
            _megabytes(each.loaded_bytes),
            f"{each.multiplications / 1e6:,.1f} M",
            _cell(each.multiply_add_share, _percent),
            _cell(each.spills, str),
            f"{each.seconds * 1e6:,.0f} µs" if each.seconds else _NOTHING,
        )
        lines.append(row)
    blanks = [""] * (len(_KERNEL_COLUMNS) - 1)
    lines.append(_row("The driver's copies and fills", "", str(counts.transfers), *blanks))
    return "\n".join(lines)


def _compared(ours, stock, figure, show, show_ratio=None):
    """Stock's is in brackets."""
    own = getattr(ours, figure)
    theirs = getattr(stock, figure) if stock else None
    text = f"{_cell(own, show)} ({_cell(theirs, show)})"
    return f"{text}: {show_ratio(own / theirs)}" if show_ratio and own and theirs else text


def _cell(value, show):
    return _NOTHING if value is None else show(value)


def _megabytes(size):
    return f"{size / 1e6:,.{0 if size >= 1e7 else 1}f} MB"


def _percent(share):
    return f"{share:.0%}"


def _head(names, figures):
    return f"{_row(*names, *figures)}\n|{'---|' * len(names)}{'--:|' * len(figures)}"


def _row(*cells):
    return f"| {' | '.join(cells)} |"
