"""The share of multiply-adds among the instructions of a kernel's inner loop, in its assembly."""

import re

from passbench.engine.kernels.assembly import notes_on

_PTX_KERNEL = re.compile(r"^\.visible \.entry ([\w$]+)\((.*?)^}", re.M | re.S)
_AMD_KERNEL = re.compile(r'^"?([A-Za-z_][\w$.]*)"?:(.*?)^\.Lfunc_end', re.M | re.S)
# AMD pairs two instructions on a line, with `::` between them.
_MNEMONIC = re.compile(r"(?:^\s+(?:@!?%\w+\s+)?| :: )([a-z][\w.]*)")
_MULTIPLY_ADD = re.compile(r"fma\..*|v_(?:pk_|dual_)?(?:fma|mac)\w*")
_MULTIPLY = re.compile(r"mul\.[\w.]*f\d+|v_(?:pk_|dual_)?mul_f\d+\w*")


def kernels_in(assembly):
    """The text of each, by name."""
    return dict(_PTX_KERNEL.findall(assembly) or _AMD_KERNEL.findall(assembly))


def multiply_add_share(assembly, hottest_block):
    """A kernel may have a loop for each of several tilings, of which a launch runs one.

    So it takes the loop whose multiplications come nearest to `hottest_block`, their number in the
    block of LLVM IR that did most. If none has half as many, the product's loop has been
    unrolled, and it takes the whole kernel.
    """
    lines = assembly.splitlines()
    loops = [each for each in _innermost_loops(lines) if 2 * _multiplications(each) > hottest_block]
    loop = min(
        loops,
        key=lambda each: abs(_multiplications(each) - hottest_block),
        default=_mnemonics(lines),
    )
    return _count(_MULTIPLY_ADD, loop) / len(loop)


def _innermost_loops(lines):
    """The mnemonics of each loop that computes and holds no other such loop, the hottest first."""
    left = list(lines)
    seen = set()
    while loop := notes_on("\n".join(left)).loop:
        if seen.isdisjoint(loop):
            yield _mnemonics(lines[loop.start : loop.stop])
        seen.update(loop)
        left[loop.start : loop.stop] = [""] * len(loop)


def _mnemonics(lines):
    return [mnemonic for line in lines for mnemonic in _MNEMONIC.findall(line)]


def _multiplications(mnemonics):
    return _count(_MULTIPLY_ADD, mnemonics) + _count(_MULTIPLY, mnemonics)


def _count(pattern, mnemonics):
    return sum(bool(pattern.fullmatch(each)) for each in mnemonics)
