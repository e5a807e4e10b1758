"""From an edit of a kernel's passes to its new assembly, over a full compile of ResNet-18.

python -m tests.benchmarks.kernel_edits
"""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from passbench.engine.trace.results import State
from tests.benchmarks.trace import plain, report
from tests.driver import User
from tests.models import resnet
from tests.reference import tool

KERNELS = 5
PASSES = (
    "iree-codegen-generic-vectorization",
    "iree-codegen-optimize-tensor-insert-extract-slices",
)


class Bot(QtBot):
    """Outside of pytest, nothing closes the window."""

    def addWidget(self, widget):
        pass


def seconds_of_edit(user, step):
    """The rest of the model is built at the same time, as it is for any user."""
    build, started = user.session.build, time.perf_counter()
    user.session.edits.enable([step], False)
    user.wait_for(lambda: build.kernel_trace and not user.bench.ir.loader.busy)
    seconds = time.perf_counter() - started
    assert build.states(step) == {State.DISABLED} and not build.kernel_trace.failure
    user.wait()
    return seconds


def main(folder):
    user = User(Bot(None))
    user.drop(resnet.export_onnx(folder / "resnet18.onnx"))
    document, kernels = user.session.document, user.session.kernels
    started = time.perf_counter()
    document.change("Flags", replace(user.recipe, fast_flags=False, microkernels=False))
    user.wait()
    full = time.perf_counter() - started
    user.open_panel("Kernels")
    user.wait()
    user.open_panel("Problems")
    edits = []
    for name in [each.name for each in kernels.times[:KERNELS]]:
        kernels.chosen.set(name)
        kernels.is_open.set(True)
        user.wait()
        edits += [seconds_of_edit(user, f"kernel/{name}/{each}") for each in PASSES]
    user.window.close()
    tool("iree-import-onnx", folder / "resnet18.onnx", "-o", folder / "resnet18.mlir")
    stock = plain(folder / "resnet18.mlir", stock=True).seconds
    report("edit to its assembly", edits, " s")
    report("over a full build in the window", [each / full for each in edits])
    report("over plain iree-compile", [each / stock for each in edits])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {"PASSBENCH_CACHE_DIR": name, "PASSBENCH_STATE_DIR": name}
        qt_api.set_qt_api("pyside6")
        application = QApplication([])
        main(Path(name))
