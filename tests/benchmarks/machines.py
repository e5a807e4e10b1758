"""What running over SSH costs, on loopback: the latency, and the bytes sent after an edit.

python -m tests.benchmarks.machines
"""

import os
import sys
import tempfile
from pathlib import Path

from passbench.engine import Control, Recipe, build, open_model, run
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.machines.registry import find_device
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from passbench.engine.pipeline.flags import recipe_for
from passbench.engine.tuning.tile_sizes import with_steps
from tests.far_machine import FarMachine
from tests.models import resnet

SECONDS = 20


def compare_latencies(far, here, there, device):
    workload = Workload.of(here, None, print)
    contenders = [workload.compiled("there", there, device), workload.compiled("here", here, None)]
    for delay in (0, 0.05):
        far.delay = delay
        measured = measure(contenders, SECONDS, Control())
        print(f"With {1000 * delay:g} ms each way: {measured.against(measured.series[1])}")
    far.delay = 0


def count_bytes(far, there, device):
    kernel = next(each for each in kernels_of(there) if dict(each.tiles).get("rows"))
    tiles = tuple((name, (1,) if name == "rows" else sizes) for name, sizes in kernel.tiles)
    edited = build(there.model, with_steps(there.recipe, {kernel.name: tiles}).recipe)
    assert edited.module != there.module
    far.sent = 0
    run(edited, device=device)
    print(f"Sent after an edit, with the inputs: {far.sent / edited.module.stat().st_size:.1%}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        far = FarMachine(Path(folder), sys.executable)
        os.environ["PATH"] = f"{far.programs}{os.pathsep}{os.environ['PATH']}"
        model = open_model(resnet.export_onnx(Path(folder, "resnet18.onnx")))
        device = find_device(f"cpu on {far.name}")
        there = build(model, recipe_for(device, Recipe()))
        compare_latencies(far, build(model, Recipe()), there, device.uri)
        count_bytes(far, there, device.uri)
        far.close()


if __name__ == "__main__":
    main()
