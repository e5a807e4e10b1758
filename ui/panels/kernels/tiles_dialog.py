"""A kernel's tile sizes, each with what it stands for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSpinBox, QWidget

from passbench.engine.kernels.facts import Loop
from passbench.engine.kernels.listing import Kernel
from passbench.engine.pipeline.kernel_edits import kernel_edit, with_kernel_edit
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import Recipe
from passbench.ui.shell.recipe_dialogs import RecipeDialog
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import hint_label, plain_label, tooltip

_Labels = dict[tuple[str, int], tuple[str, ...]]

# IREE's levels of tiling, each of which has a size for every loop.
_LEVELS = {
    "distribution": "One workgroup's share",
    "workgroup": "One workgroup's share",
    "subgroup": "One subgroup's share",
    "thread": "One thread's share",
    "reduction": "One step of the sums",
    "partial_reduction": "One step of the sums, over all threads",
    "padding": "Padded to a multiple of",
    "cache_parallel": "A block for the cache",
    "cache_reduction": "A block of the sums for the cache",
    "vector_common_parallel": "One vector",
    "vector_reduction": "One vector of the sums",
    "vector_inner_parallel": "One vector, inside the sums",
}
# A microkernel's lists, by their name and their length.
_OF_MICROKERNELS: _Labels = {
    ("rows", 1): ("Rows whose sums stay in registers",),
    ("rows", 2): ("Keys whose scores stay in registers", "Features whose sums stay in registers"),
    ("block", 1): ("Rows or channels for one workgroup",),
    ("block", 2): ("Tiles of rows for one workgroup", "Panels of columns for one workgroup"),
    ("unroll", 1): ("Steps of the inner loop that are written out",),
}
# Those of one for a GPU, which is told by its threads.
_OF_GPU_MICROKERNELS: _Labels = {
    ("threads", 1): ("Threads of a workgroup",),
    ("threads", 2): ("Rows for one workgroup", "Threads that share a row"),
    ("threads", 3): (
        "Threads along the rows",
        "Threads along the features",
        "Threads along the depth",
    ),
    ("thread", 3): (
        "Rows for one thread",
        "Groups of 4 features for one thread",
        "Steps of depth between two barriers",
    ),
    ("rows", 1): ("Pixels of a line for one thread",),
}
_OF_GPU_PRODUCTS: _Labels = {
    ("threads", 2): ("Groups of 4 features for one workgroup", "Threads along the depth"),
}
# Where a list means something else, by the first word of the kernel's name.
_OF_GPU_KINDS: dict[str, _Labels] = {
    "attention": {
        ("threads", 2): ("Threads along the queries", "Threads along the keys and the features"),
        ("rows", 1): ("Queries for one thread",),
    },
    "conv": _OF_GPU_PRODUCTS,
    "matmul": _OF_GPU_PRODUCTS,
}
_THREADS = "threads"
_POWERS_OF_TWO = "Each number of threads is a power of two."
# IREE ends a kernel's name with the extents of its loops, and its types.
_EXTENTS = re.compile(r"_((?:\d+|D)(?:x(?:\d+|D))*)_[a-z]\w*$")


class TilesDialog(RecipeDialog):
    def __init__(
        self, parent: QWidget, recipe: Recipe, kernel: Kernel, loops: Sequence[Loop]
    ) -> None:
        """`loops` are those of the op that has the sizes, if they are known."""
        super().__init__(parent, "Tile Sizes", recipe)
        self._edit, self._tiles = kernel_edit(recipe, kernel.name), dict(kernel.tiles)
        shown = self._tiles | {k: sizes for k, sizes in self._edit.tiles if k in self._tiles}
        self.sizes = {key: [_box(key, size) for size in sizes] for key, sizes in shown.items()}
        self._form.addRow(plain_label(kernel.name))
        if kernel.name.startswith(MICROKERNEL_PREFIX):
            self._add_named_sizes(kernel.name)
        else:
            self._add_grid(loops or _loops_in(kernel.name))

    def recipe(self) -> Recipe:
        tiles = dict(self._edit.tiles)
        for key, boxes in self.sizes.items():
            sizes = tuple(box.value() for box in boxes)
            if sizes != self._tiles[key] or key in tiles:
                tiles[key] = sizes
        return with_kernel_edit(self._recipe, replace(self._edit, tiles=tuple(tiles.items())))

    def _add_named_sizes(self, kernel: str) -> None:
        is_for_a_gpu = _THREADS in self.sizes
        kind = kernel.removeprefix(MICROKERNEL_PREFIX).partition("_")[0]
        of_gpu = _OF_GPU_MICROKERNELS | _OF_GPU_KINDS.get(kind, {})
        known = of_gpu if is_for_a_gpu else _OF_MICROKERNELS
        for key, boxes in self.sizes.items():
            labels = known.get((key, len(boxes)), (key,) * len(boxes))
            for label, box in zip(labels, boxes, strict=True):
                having(box, minimum=1, accessibleName=label, toolTip=tooltip(key))
                self._form.addRow(label, box)
        if is_for_a_gpu:
            self._form.addRow(hint_label(_POWERS_OF_TWO))

    def _add_grid(self, loops: Sequence[Loop]) -> None:
        grid = QGridLayout()
        count = max(map(len, self.sizes.values()))
        for loop in range(count):
            title = plain_label(_title_of(loop, loops[loop] if len(loops) == count else None))
            title.setAlignment(Qt.AlignmentFlag.AlignCenter)
            grid.addWidget(title, 0, loop + 1)
        for number, (key, boxes) in enumerate(self.sizes.items(), 1):
            label = QLabel(f"{_LEVELS[key]} ({key})" if key in _LEVELS else key)
            label.setTextFormat(Qt.TextFormat.PlainText)
            grid.addWidget(label, number, 0)
            for loop, box in enumerate(boxes):
                having(box, accessibleName=f"{key}, loop {loop}")
                grid.addWidget(box, number, loop + 1)
        self._form.addRow(grid)
        self._form.addRow(hint_label("A size of 0 leaves that loop as it is, at that level."))


def _loops_in(name: str) -> list[Loop]:
    found = _EXTENTS.search(name)
    extents = found[1].split("x") if found else []
    return [Loop(None if extent == "D" else int(extent), "") for extent in extents]


def _title_of(number: int, loop: Loop | None) -> str:
    if not loop:
        return f"d{number}"
    return f"d{number} {loop.role}".strip() + f"\nof {loop.extent or '?'}"


class _DoublingBox(QSpinBox):
    def stepBy(self, steps: int) -> None:
        exponent = max(self.value().bit_length() - 1 + steps, 0)
        self.setValue(1 << min(exponent, self.maximum().bit_length() - 1))


def _box(key: str, size: int) -> QSpinBox:
    box = _DoublingBox() if key == _THREADS else QSpinBox()
    having(box, maximum=1 << 24, alignment=Qt.AlignmentFlag.AlignRight)
    box.setValue(size)
    box.setMaximumWidth(box.fontMetrics().horizontalAdvance("0" * 6) + 30)
    return box
