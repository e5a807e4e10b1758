"""Follows the vector registers through a loop of assembly."""

import re

# Its mnemonic and its operands.
Instruction = tuple[str, str]

_X86 = re.compile(r"%[xyzt]mm(\d+)")
_PTX = re.compile(r"%[a-z]+\d+\b")
_AMD = re.compile(r"\b([va])(?:(\d+)|\[(\d+):(\d+)\])")
_ARM = re.compile(r"\b[vqdsh](\d+)\b")
# A comma inside brackets is part of an address, or of a list of registers.
_COMMA = re.compile(r",(?![^(\[{]*[)\]}])")
_STORE = re.compile(r"st[.rpu1-4]|\w*_(?:store|write)|wmma\.store")
_UPDATES_ITS_RESULT = re.compile(
    r"vfn?m\w+|vp?dp\w+|tdp\w+|p?(?:add|sub|mul|max|min|madd)\w+"  # x86-64
    r"|f?ml[as]|[su](?:dot|mmla|mlal2?)"  # AArch64
    r"|v_(?:pk_|dual_)?(?:f?mac|dot\dc)\w+"  # AMD
)
_CLEARS = re.compile(r"v?p?xor\w*")


def on_carried_registers(loop: list[Instruction]) -> list[str]:
    """The mnemonics of the instructions that read what the round before has written."""
    accesses = [_reads_and_writes(*instruction) for instruction in loop]
    unwritten = {register for _, writes in accesses for register in writes}
    found = []
    for (mnemonic, _), (reads, writes) in zip(loop, accesses, strict=True):
        if reads & unwritten:
            found.append(mnemonic)
        unwritten -= writes
    return found


def _reads_and_writes(mnemonic: str, operands: str) -> tuple[set[str], set[str]]:
    parts = [_registers_in(mnemonic, each) for each in _COMMA.split(operands)]
    if _X86.search(operands):
        parts.reverse()
    results = 0 if _STORE.match(mnemonic) else 2 if mnemonic == "ldp" else 1
    writes: set[str] = set().union(*parts[:results])
    reads: set[str] = set().union(*parts[results:])
    if _CLEARS.fullmatch(mnemonic) and len(reads) == 1:
        return set(), writes
    return (reads | writes if _UPDATES_ITS_RESULT.fullmatch(mnemonic) else reads), writes


def _registers_in(mnemonic: str, operand: str) -> set[str]:
    """Each has one name, whatever part of it is used."""
    if "%" in operand:
        return set((_PTX if "." in mnemonic else _X86).findall(operand))
    if "_" not in mnemonic:
        return set(_ARM.findall(operand))
    return {
        f"{kind}{number}"
        for kind, only, first, last in _AMD.findall(operand)
        for number in range(int(only or first), int(only or last) + 1)
    }
