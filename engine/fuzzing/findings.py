"""What a campaign has found, and the folder that it is kept in."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passbench.engine.fuzzing.judging import Kind
from passbench.engine.storage.files import write_file

REPORT, PIPELINE = "report.json", "pipeline.toml"


@dataclass(frozen=True)
class Finding:
    """A fault, which `count` cases have shown. `model` and `inputs` are paths inside the folder.

    The first of those cases is the one of `format` with that `seed`. `ops` are what is left of it.
    """

    kind: Kind
    summary: str
    format: str
    seed: int
    ops: tuple[str, ...]
    model: str
    inputs: str
    count: int = 1

    @property
    def title(self) -> str:
        ops = list(dict.fromkeys(self.ops))
        return ", ".join(ops[:4]) + (f" and {len(ops) - 4} more" if len(ops) > 4 else "")


@dataclass(frozen=True)
class Tally:
    """Also an event, after each case. In `skipped` cases, the framework itself has crashed.

    `never_drawn` has each format's ops that no case has had, and the microkernels that none ran.
    """

    counts: Counter[Kind] = field(default_factory=Counter)
    faults: tuple[Finding, ...] = ()
    skipped: int = 0
    never_drawn: dict[str, list[str]] = field(default_factory=dict)
    cancelled: bool = False

    @property
    def tried(self) -> int:
        return self.counts.total()

    @property
    def has_failed(self) -> bool:
        return bool(self.counts[Kind.WRONG] or self.counts[Kind.CRASHED])

    def as_data(self) -> dict[str, Any]:
        return {
            "tried": self.tried,
            **{kind.value: self.counts[kind] for kind in Kind},
            "skipped": self.skipped,
            "faults": [vars(fault) for fault in self.faults],
            "never_drawn": self.never_drawn,
            "cancelled": self.cancelled,
        }

    def __str__(self) -> str:
        counts = (f"{self.counts[kind]:,} {title_of(kind).lower()}" for kind in Kind)
        return f"{self.tried:,} tried: {', '.join(counts)}"


def title_of(kind: Kind) -> str:
    return kind.value.replace("_", " ").capitalize()


def file_stem(kind: Kind, format: str, seed: int, ops: tuple[str, ...]) -> str:
    return "-".join((kind.value, format, str(seed), re.sub(r"\W+", "_", ops[-1])))


def save_report(tally: Tally, folder: Path) -> None:
    report = {"format": "passbench-fuzz", "version": 1, **tally.as_data()}
    write_file(folder / REPORT, json.dumps(report, indent=1).encode())
