"""A stand-in for NVIDIA's driver. IREE's real CUDA driver runs on it, and no kernel computes."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("libcuda.c")
_LOG = "launches.log"


@dataclass(frozen=True)
class Launch:
    kernel: str
    gpu: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    refused: bool


@dataclass(frozen=True)
class StandInCuda:
    """A process has its GPUs if `folder` is on its LD_LIBRARY_PATH."""

    folder: Path

    def take_launches(self):
        """Those of every process, since this was last called."""
        log = self.folder / _LOG
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return [_launch(line) for line in lines]


def build_stand_in(folder, capabilities=(86,), driver_version=12040, memory=2**34):
    """It has a GPU for each of `capabilities`. CUDA 12.4 is 12040."""
    if sys.platform != "linux":
        pytest.skip("The stand-in for CUDA is a library for Linux.")
    settings = {
        "LOG": json.dumps(str(folder / _LOG), ensure_ascii=False),
        "CAPABILITIES": ",".join(map(str, capabilities)),
        "DRIVER_VERSION": driver_version,
        "MEMORY": memory,
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    command = ["gcc", "-shared", "-fPIC", "-Wall", *defines, SOURCE, "-o", folder / "libcuda.so"]
    subprocess.run(command, check=True)
    return StandInCuda(folder)


def _launch(line):
    outcome, kernel, *numbers = line.split()
    gpu, *sizes, shared_bytes = map(int, numbers)
    return Launch(
        kernel=kernel,
        gpu=gpu,
        grid=tuple(sizes[:3]),
        block=tuple(sizes[3:]),
        shared_bytes=shared_bytes,
        refused=outcome == "refused",
    )
