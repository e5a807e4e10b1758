"""Checks what was read from a TOML or JSON file against the types that it should have.

msgspec is imported on first use, since most workers read no such file.
"""

from dataclasses import MISSING, fields
from typing import Any, TypeVar, get_type_hints

T = TypeVar("T")


def checked(data: object, schema: type[T], place: str = "") -> T:
    """`data` as a `schema`. Raises ValueError with the cause and the place, as in `edits[0].step`.

    `place` is where `data` itself stands in the file, if it is not the whole file.
    """
    import msgspec

    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        place = (place + path.removesuffix("`")).removeprefix(".")
        cause = cause[0].lower() + cause[1:]
        raise ValueError(f"{cause} at `{place}`" if place else cause) from error


def table_schema(kind: type, **stored_as: object) -> Any:
    """The schema of a table that has the fields of the dataclass `kind`, and no other keys.

    `stored_as` gives the type of each field that a file stores in another form.
    """
    import msgspec

    types = get_type_hints(kind) | stored_as
    keys = [
        (field.name, types[field.name], msgspec.NODEFAULT if field.default is MISSING else None)
        for field in fields(kind)
    ]
    return msgspec.defstruct(kind.__name__, keys, forbid_unknown_fields=True)
