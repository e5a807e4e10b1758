"""An AArch64 machine on this computer, under `qemu-user`."""

import platform
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from passbench.engine.errors import MachineError
from passbench.engine.jobs.control import Listener
from passbench.engine.machines.frames import GREETING
from passbench.engine.machines.remote import kits
from passbench.engine.machines.remote.link import Link

EMULATOR = "emulator"
# What is compiled for it, unless the recipe names another.
ARCHITECTURE = "cortex-a76"
_PROCESSOR = "aarch64"
# It has every instruction. Signing pointers would slow each call of a function.
_CPU = "max,pauth=off"


def _program() -> str | None:
    return shutil.which("qemu-aarch64") or shutil.which("qemu-aarch64-static")


def is_needed_and_there(flags: Sequence[str]) -> bool:
    """For a module that was compiled with these flags."""
    is_for_arm = any(f"-target-triple={_PROCESSOR}" in flag for flag in flags)
    return is_for_arm and platform.machine() not in (_PROCESSOR, "arm64") and bool(_program())


@dataclass(frozen=True)
class Emulator:
    name: ClassVar[str] = EMULATOR
    title: ClassVar[str] = "the emulator"
    shares_files: ClassVar[bool] = True
    is_emulated: ClassVar[bool] = True

    def connect(self, emit: Listener) -> Link:
        if not (program := _program()):
            raise MachineError("The emulator needs qemu-aarch64, from the package qemu-user.")
        kit = kits.Kit(_PROCESSOR)
        python = kit.interpreter(emit) / kits.PROGRAM
        qemu = (program, "-cpu", _CPU, "-L", kit.system_root(emit))
        folders = (tempfile.gettempdir(), kit.libraries(emit), kit.code())
        command = (*qemu, python, "-I", "-S", "-c", kits.START, *folders)
        link = Link(self.title, [*map(str, command)])
        if not link.line_starting(GREETING):
            raise MachineError(f"The emulator does not start: {link.complaint()}")
        return link
