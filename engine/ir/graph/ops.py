"""The ops of a function, as far as its text tells."""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

_VIEW = re.compile(r"\.(expand_shape|collapse_shape|reshape|extract_slice|subview|bitcast)$")


class Role(enum.StrEnum):
    """A REGION is a loop, a branch or the like. The ops inside it are in the graph too."""

    INPUT = enum.auto()
    OUTPUT = enum.auto()
    OP = enum.auto()
    DISPATCH = enum.auto()
    REGION = enum.auto()


@dataclass(eq=False, slots=True)
class Op:
    """It stands from `line` to `last`, counted from 0. `text` is the first of those lines.

    Ops that differ only in the values that they use have one `signature`. `operands` are the ops
    that give those values. `body` names the ops of a region that is folded. Ops that do the same
    arithmetic on the function's arguments have one `formula`, or 0 if that is not known.

    A dispatch has `members`. If they are in its own region, it is their `holder`. Otherwise they
    are those of its `callee`. An op that `is_minor` gives a constant, a size or the like.
    """

    name: str
    line: int
    last: int
    text: str
    signature: int
    role: Role = Role.OP
    type: str = ""
    detail: str = ""
    operands: list["Op"] = field(default_factory=list)
    body: tuple[str, ...] = ()
    members: list["Op"] = field(default_factory=list)
    holder: "Op | None" = None
    callee: str = ""
    formula: int = 0
    is_minor: bool = False
    is_constant: bool = False
    is_in_loop: bool = False

    @property
    def is_view(self) -> bool:
        return bool(_VIEW.search(self.name))

    @property
    def is_only_a_size(self) -> bool:
        """Whether it reads no more of its operands than their shapes."""
        return self.name.endswith((".dim", ".size.int", ".sizeof", ".empty", ".size"))


@dataclass(frozen=True)
class Function:
    """`kernel` names the executable that it is in, if any."""

    name: str
    line: int
    last: int
    kernel: str = ""
    is_private: bool = False


class Listing(Protocol):
    """A text of IR, whose functions are read when they are asked for."""

    @property
    def functions(self) -> Mapping[str, Function]: ...

    def signatures(self, function: str) -> list[int]:
        """One for each of its lines, which the numbering of values does not change."""

    def ops(self, function: str) -> list[Op]:
        """Each comes after its operands, and after the ops in its regions."""
