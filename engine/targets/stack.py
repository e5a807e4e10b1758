"""The stack of a kernel, on a target that limits it."""

import re
from collections.abc import Iterable

from passbench.engine.targets.target import Target

STACK_EXCEEDED = r"exceeded stack allocation limit of \d+ bytes for function\. Got (\d+) bytes"
# With data tiling, transformers need more than the default.
USUAL_STACK = 131072
_DEFAULT_STACK = 32768
_LEAST_RAISED_STACK = 1 << 19


def stack_of(target: Target, flags: tuple[str, ...]) -> int:
    """The bytes of stack that a kernel may use."""
    settings = (flag.partition("=") for flag in flags)
    limits = [value for name, _, value in settings if name == target.stack_flag]
    return int(limits[-1]) if limits and limits[-1].isdecimal() else _DEFAULT_STACK


def worker_stack(limit: int) -> int | None:
    """What a thread needs for kernels of that limit, if the runtime's default may not do.

    The limit counts a kernel's buffers, and LLVM's spills can take twice as much again.
    """
    return max(2 * limit, _LEAST_RAISED_STACK) if limit > _DEFAULT_STACK else None


def stack_needed(messages: Iterable[str]) -> int:
    """The power of two that holds every kernel that the compiler complains of, or 0."""
    needs = [int(size) for message in messages for size in re.findall(STACK_EXCEEDED, message)]
    return 1 << (max(needs) - 1).bit_length() if needs else 0
