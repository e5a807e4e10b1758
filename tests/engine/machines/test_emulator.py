"""AArch64 builds, under the real emulator."""

import platform

import pytest

from passbench.engine import Control, Recipe, build, open_model, plan
from passbench.engine.checks.export_folder import export_folder
from passbench.engine.errors import WrongMachine
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from tests.models import with_abs
from tests.reference import CNN, FILES, MLP, tool

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="It needs no emulator.")


@pytest.mark.claims
def test_a_build_for_a_board_is_checked_there_unasked(tmp_path):
    checked = tool("passbench", "check", CNN, "--arch", "raspberry-pi-5")
    assert "Matches ONNX Runtime. It ran in the emulator." in checked.stdout
    model = open_model(with_abs.onnx(tmp_path))
    edits = plan(model, Recipe()).insert(str(FILES / "abs_to_ceil.py"), "abi/inline")
    wrong = build(model, Recipe(arch="aarch64", edits=edits))
    exported = export_folder(wrong, tmp_path / "out", None, Control())
    assert exported.failed and exported.warnings[0].startswith("Differs from ONNX Runtime")


def test_it_gives_no_times():
    trace = build(open_model(MLP), Recipe(arch="aarch64"))
    contender = Workload.of(trace, None, print).compiled("Arm", trace, "cpu on emulator")
    with pytest.raises(WrongMachine, match="The emulator gives no times"):
        measure([contender], 0.1, Control())
