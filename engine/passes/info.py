"""What is known of a pass or a flag, for the window to show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OptionInfo:
    """`kind` is "bool", or the compiler's word for the value's type."""

    name: str
    kind: str
    description: str
    choices: tuple[str, ...] = ()
    default: str = ""


@dataclass(frozen=True)
class PassInfo:
    name: str
    description: str
    options: tuple[OptionInfo, ...] = ()


Catalog = dict[str, PassInfo]
