"""What is known of a kernel without running it."""

import enum
from dataclasses import dataclass

from passbench.engine.kernels.assembly import CodeNotes


class Role(enum.Enum):
    """What a kernel's heaviest op does. The heavier come first."""

    PRODUCT = enum.auto()
    REDUCTION = enum.auto()
    OTHER = enum.auto()
    ELEMENTWISE = enum.auto()
    MOVE = enum.auto()


class Move(enum.Enum):
    """How a kernel that computes nothing moves its data. The more telling come first."""

    WINDOWS = enum.auto()
    TRANSPOSE = enum.auto()
    BROADCAST = enum.auto()
    GATHER = enum.auto()
    SCATTER = enum.auto()
    PACK = enum.auto()
    PAD = enum.auto()
    PART = enum.auto()
    FILL = enum.auto()
    COPY = enum.auto()


@dataclass(frozen=True)
class Loop:
    """One of the op that has the tile sizes. `role` is a word such as "rows", or empty."""

    extent: int | None
    role: str


@dataclass(frozen=True)
class Anatomy:
    """What a kernel's IR says. It reads and writes `bytes` in a dispatch, each counted once.

    `shapes` are those that a move reads and writes. A product multiplies values of the type
    `element` along its `product_loops`, and the target's matrix units take `matrix_elements`.
    """

    role: Role
    move: Move | None = None
    bytes: int | None = None
    shapes: tuple[str, str] = ("", "")
    loops: tuple[Loop, ...] = ()
    element: str = ""
    product_loops: tuple[Loop, ...] = ()
    matrix_elements: tuple[str, ...] = ()


@dataclass(frozen=True)
class Links:
    """The kernels whose results it reads, and those that read its own, without repeats.

    The results of `shared` producers have further users. One that `is_nested` stands in a loop or a
    branch.
    """

    producers: tuple[str, ...] = ()
    consumers: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    is_in_loop: bool = False
    is_nested: bool = False


@dataclass(frozen=True)
class CodeFacts:
    """What a kernel's compiled form says. What is not known is None.

    `registers` are a thread's. `spills` counts the registers that are stored to the stack or loaded
    from it. On a GPU, `stack_bytes` has those, and any arrays that a thread keeps in memory. `gap`
    says why something that this target could tell is not known.
    """

    workgroups: int | None = None
    workgroup_size: tuple[int, ...] | None = None
    shared_bytes: int | None = None
    registers: int | None = None
    spills: int | None = None
    stack_bytes: int | None = None
    matrix_units: bool | None = None
    assembly: CodeNotes | None = None
    gap: str = ""


@dataclass(frozen=True)
class KernelFacts:
    """`flop` is the work of one dispatch. `layers` are the model's nodes that it computes.

    Its `main_layers` are those of the op that IREE has fused the others into.
    """

    name: str
    flop: int | None
    anatomy: Anatomy
    links: Links
    layers: tuple[str, ...]
    code: CodeFacts = CodeFacts()
    main_layers: tuple[str, ...] = ()
    runs_at_loading: bool = False

    @property
    def intensity(self) -> float | None:
        """In FLOP for each byte."""
        return self.flop / self.anatomy.bytes if self.flop and self.anatomy.bytes else None
