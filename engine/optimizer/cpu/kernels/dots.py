"""How a matrix product multiplies and adds: floats, or several bytes in each 32-bit lane."""

from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Buffer, Index, Value
from passbench.engine.targets.instruction_sets import PAIRS, SDOT, VNNI

# The steps of depth that one instruction takes.
DEPTHS = {"": 1, PAIRS: 2, VNNI: 4, SDOT: 4}

# By name, since LLVM does not find them in plain arithmetic on a broadcast.
_PAIRS = {
    4: "llvm.x86.sse2.pmadd.wd",
    8: "llvm.x86.avx2.pmadd.wd",
    16: "llvm.x86.avx512.pmaddw.d.512",
}


@dataclass(frozen=True)
class Dot:
    """`kind` is as an instruction set names it, and empty for floats.

    If it `flips` each byte's top bit, signed inputs become unsigned, or unsigned ones signed.
    """

    kind: str
    lanes: int
    flips: bool = False

    @property
    def depth(self) -> int:
        return DEPTHS[self.kind]

    @property
    def element(self) -> str:
        """That of the sums."""
        return "i32" if self.kind else "f32"

    def row(self, x: Buffer, at: Index) -> Value:
        """One step of the input, in every lane."""
        if not self.kind:
            return x.item(at).broadcast(self.lanes)
        word = x.load(at, self.depth).reinterpret("i32", 1).shuffle([0] * self.lanes)
        if self.flips:
            word = word.apply("arith.xori", -0x7F7F7F80)
        return word.reinterpret(x.memory.element, self.depth * self.lanes)

    def add(self, row: Value, weights: Value, sums: Value) -> Value:
        if not self.kind:
            return row.fma(weights, sums)
        if self.kind == PAIRS:
            return sums + call_intrinsic(
                _PAIRS[self.lanes], sums, row, weights.convert("arith.extsi", "i16")
            )
        if self.kind == VNNI:
            return call_intrinsic(
                f"llvm.x86.avx512.vpdpbusd.{32 * self.lanes}", sums, sums, row, weights
            )
        return call_intrinsic("llvm.aarch64.neon.sdot", sums, sums, row, weights)


def call_intrinsic(intrinsic: str, like: Value, *operands: Value) -> Value:
    names = ", ".join(map(str, operands))
    types = ", ".join(str(each.type) for each in operands)
    text = f'llvm.call_intrinsic "{intrinsic}"({names}) : ({types}) -> {like.type}'
    return like.code.op(text, like.type)
