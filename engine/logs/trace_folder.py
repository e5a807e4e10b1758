"""Reads a trace folder, and writes one from a log. docs/command-line.md has the format."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.errors import InputError
from passbench.engine.ir.text import IrSource, read_ir
from passbench.engine.logs.dumps import Excerpt, digest_of
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.schemas import checked
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import GRAPH_BYTES, MODEL_BYTES, check_file_size
from passbench.engine.trace.export import (
    INDEX,
    STEP_FILE,
    TRACE_FORMAT,
    TRACE_VERSION,
    new_trace_folder,
    write_index,
)
from passbench.engine.trace.results import State

_LONGEST_NAME = 80


@dataclass(frozen=True)
class _Row:
    id: str
    name: str
    phase: str
    state: State
    round: int | None = None
    seconds: float = 0.0
    ops: dict[str, int] = field(default_factory=dict)
    op_change: int = 0
    file: str | None = None
    before: str | None = None
    scope: str | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


def steps_in_folder(folder: Path) -> Iterator[LoggedStep]:
    rows = _rows_of(folder / INDEX)
    # The rows of a loop's steps have all that it did.
    loops = {row.id.rpartition("/")[0] for row in rows if row.round}
    latest: dict[str | None, tuple[Excerpt, bytes]] = {}
    for row in (row for row in rows if row.id not in loops):
        before, digest = latest.get(row.scope, (None, b""))
        after = _excerpt(folder, row.file) if row.file else before
        if row.before or (row.file and row.scope is not None):
            before = _excerpt(folder, row.before) if row.before else None
        if after and row.file:
            latest[row.scope] = after, (digest := digest_of(after.read()))
        step = LoggedStep(row.id, row.name, row.state, before, after, digest, row.ops)
        yield replace(
            step,
            step=f"{row.id}#{row.round}" if row.round and row.round > 1 else row.id,
            op_change=row.op_change,
            scope=row.scope or "",
            phase=row.phase,
            round=row.round or 0,
            seconds=row.seconds,
            diagnostics=row.diagnostics,
        )


def write_folder(log: Path, steps: Iterable[LoggedStep], folder: Path) -> list[State]:
    """Returns the state of each step."""
    rows: list[dict[str, Any]] = []
    with new_trace_folder(folder) as draft:
        # For each scope, its latest IR and the file that has it.
        written: dict[str, tuple[IrSource, str]] = {}
        for index, step in enumerate(steps):
            stem = f"{index:04}-{re.sub(r'[^A-Za-z0-9_.-]+', '-', step.name)[:_LONGEST_NAME]}"
            file = before = None
            if step.after and step.state is not State.UNCHANGED:
                last, name = written.get(step.scope, (None, ""))
                if step.before:
                    is_written = last and read_ir(last) == read_ir(step.before)
                    before = name if is_written else _write(draft, f"{stem}.before", step.before)
                file = _write(draft, stem, step.after)
                written[step.scope] = step.after, file
            row = _Row(step.step, step.name, step.phase, step.state, None, 0.0, step.ops)
            row = replace(row, op_change=step.op_change, diagnostics=step.diagnostics)
            row = replace(row, file=file, before=before, scope=step.scope)
            rows.append(asdict(row) | {"lowerings": [], "rewrites": []})
        write_index(draft, str(log), rows)
    return [row["state"] for row in rows]


def _write(folder: Path, stem: str, source: IrSource) -> str:
    (folder / f"{stem}.mlir").write_bytes(read_ir(source))
    return f"{stem}.mlir"


def _rows_of(index: Path) -> tuple[_Row, ...]:
    try:
        table = checked(json.loads(read_text(index, GRAPH_BYTES)), dict)
        if table.get("format") != TRACE_FORMAT:
            raise ValueError(f'its format is not "{TRACE_FORMAT}"')
        if (version := table.get("version")) != TRACE_VERSION:
            raise ValueError(
                f"its version is {version!r}, and this Passbench reads {TRACE_VERSION}"
            )
        return checked(table.get("steps"), tuple[_Row, ...], "steps")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{index} is not a valid trace: {error}.") from error


def _excerpt(folder: Path, name: str) -> Excerpt:
    if not STEP_FILE.fullmatch(name):
        raise InputError(f"{folder / INDEX} names '{name}', which is no file of a trace.")
    return Excerpt(folder / name, 0, check_file_size(folder / name, MODEL_BYTES), b"", False)
