"""What a campaign has found, and the folder that it is kept in."""

import itertools
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passbench.engine.fuzzing.judging import Kind
from passbench.engine.model.graph import first_few
from passbench.engine.storage.files import make_folder, write_file

REPORT, PIPELINE = "report.json", "pipeline.toml"


@dataclass(frozen=True)
class Finding:
    """A fault, which `count` cases have shown. `model` and `inputs` are paths inside the folder.

    The first of those cases is the one of `format` with that `seed`. `ops` are what is left of it.
    It is not `reduced` if the run ended before that was done.
    """

    kind: Kind
    summary: str
    format: str
    seed: int
    ops: tuple[str, ...]
    model: str
    inputs: str
    count: int = 1
    reduced: bool = True

    @property
    def title(self) -> str:
        ops = list(dict.fromkeys(self.ops))
        return first_few(ops, 4) + ("" if self.reduced else ", not reduced")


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
        kinds = (kind for kind in Kind if self.counts[kind] or kind is Kind.RIGHT)
        counts = (f"{self.counts[kind]:,} {title_of(kind).lower()}" for kind in kinds)
        return f"{self.tried:,} tried: {', '.join(counts)}"


def title_of(kind: Kind) -> str:
    return kind.value.replace("_", " ").capitalize()


def file_stem(kind: Kind, format: str, seed: int, ops: tuple[str, ...]) -> str:
    return "-".join((kind.value, format, str(seed), re.sub(r"\W+", "_", ops[-1])))


def save_report(tally: Tally, folder: Path) -> None:
    report = {"format": "passbench-fuzz", "version": 1, **tally.as_data()}
    write_file(folder / REPORT, json.dumps(report, indent=1).encode())


def set_earlier_run_aside(folder: Path) -> None:
    """If it found any fault, it moves whole into a folder of its own."""
    faults = [path for kind in Kind for path in folder.glob(f"{kind}-*-[0-9]*-*.*")]
    if not faults or not (folder / PIPELINE).exists():
        return
    names = (folder / f"earlier-{number}" for number in itertools.count(1))
    make_folder(earlier := next(name for name in names if not name.exists()))
    for path in (*faults, *folder.glob(REPORT), folder / PIPELINE):
        path.rename(earlier / path.name)
