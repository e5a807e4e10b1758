"""Numbers of bytes, for people."""

_UNITS = ((10**9, "GB"), (10**6, "MB"), (10**3, "kB"))


def unit_for(size: int) -> tuple[int, str]:
    """The bytes in the largest unit that `size` reaches, and its name."""
    return next((unit for unit in _UNITS if size >= unit[0]), (1, "B"))


def readable_size(size: int | None) -> str:
    if size is None:
        return "unknown"
    unit, name = unit_for(size)
    return f"{size / unit:,.1f} {name}" if unit > 1 else f"{size} {name}"
