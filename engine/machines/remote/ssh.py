"""Reaches a machine with the system's `ssh`, and sets up one folder there."""

import re
import shlex
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from passbench.engine.errors import InputError, MachineError
from passbench.engine.jobs.control import Listener, Note, Progress
from passbench.engine.machines.frames import GREETING
from passbench.engine.machines.remote import kits
from passbench.engine.machines.remote.link import Link
from passbench.engine.model.graph import printable

_ADDRESS = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@-]*)@)?"
    r"(?P<hostname>\w[\w.-]*|\[[0-9A-Fa-f:]+\])"
    r"(?::(?P<port>\d{1,5}))?/?",
    re.ASCII,
)
# It asks nothing, opens no port that the user's settings would forward, and notices a silent link.
_OPTIONS = (
    *("BatchMode=yes", "ClearAllForwardings=yes", "ForwardX11=no", "RemoteCommand=none"),
    *("ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=3"),
)
_REMEDIES = {
    "Host key verification failed": "Run `{ssh}` once, and check the key that it shows.",
    "Permission denied": "Passbench asks for no password. Set up a key that `{ssh}` takes.",
}
_MISSING = b"passbench-runtime-missing"
_DONE = b"passbench-done"
_PIECE_BYTES = 1 << 20

# These scripts are for any `sh`, and have no line break, since the login shell may be `csh`.
_FOLDER = 'umask 077; F="${XDG_CACHE_HOME:-$HOME/.cache}/passbench-machine"'
_VERSION_IF_USABLE = (
    "import ctypes, importlib.metadata, sys; "
    'print("3.%d" % sys.version_info[1] * (sys.version_info[1] in range(11, 15)))'
)
_FIND_KIT = (
    f"V=$(python3 -I -S -c {shlex.quote(_VERSION_IF_USABLE)} 2>/dev/null </dev/null); "
    'K="$F/runtime-$STAMP-$(uname -m)-${V:-own}"'
)
_START = (
    f'P=python3; [ -n "$V" ] || P="$K/python/{kits.PROGRAM}"; '
    f'if [ -d "$K" ]; then touch "$K"; exec "$P" -I -S -c {shlex.quote(kits.START)} '
    '"$F" "$K/libraries" "$K/code"; fi; echo; '
    f'echo "{_MISSING.decode()}|$(uname -s)|$(uname -m)|$(getconf GNU_LIBC_VERSION)|$V|$F"'
)
_UNPACK = (
    'set -e; mkdir -p "$F"; D=$(mktemp -d "$F/scratch-XXXXXX"); '
    "trap 'rm -rf \"$D\"' EXIT; trap exit HUP PIPE TERM; "
    "find \"$F\" -maxdepth 1 '(' -name 'runtime-*' -o -name 'scratch-*' ')' -mtime +30 "
    "-exec rm -rf '{}' +; "
    'tar -xzmf - --no-same-owner -C "$D"; mv -T "$D" "$K" || [ -d "$K" ]'
)


@dataclass(frozen=True)
class SshHost:
    """`port` is 0 and `user` is empty where the user's settings decide."""

    host: str
    user: str = ""
    port: int = 0

    shares_files: ClassVar[bool] = False
    is_emulated: ClassVar[bool] = False

    @staticmethod
    def parse(address: str) -> "SshHost":
        found = _ADDRESS.fullmatch(address)
        if not found or int(found["port"] or 0) >= 1 << 16:
            remedy = "Write ssh://[USER@]HOST[:PORT]."
            raise InputError(f"'{printable(address)}' is not the address of a machine. {remedy}")
        return SshHost(found["hostname"], found["user"] or "", int(found["port"] or 0))

    @property
    def title(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def name(self) -> str:
        return f"ssh://{self.user}@{self.title}" if self.user else f"ssh://{self.title}"

    def connect(self, emit: Listener) -> Link:
        """The first time, this brings the runtime."""
        link, line = self._start()
        if line != GREETING:
            link.close()
            self._set_up(emit, *printable(line.decode(errors="replace")).split("|", 5)[1:])
            link, line = self._start()
        if line != GREETING:
            raise MachineError(f"The runtime has vanished from {self.title}.")
        return link

    def remove_folder(self, emit: Listener) -> str:
        """Gives its path."""
        link = self._run(f'rm -rf "$F" && echo && echo "{_DONE.decode()} $F"')
        line = self._expect(link, _DONE, doing="Cannot clean up")
        link.close()
        return printable(line.decode(errors="replace").partition(" ")[2])

    def _start(self) -> tuple[Link, bytes]:
        link = self._run(f"STAMP={kits.stamp()}; {_FIND_KIT}; {_START}")
        return link, self._expect(link, GREETING, _MISSING, doing="Cannot run anything on")

    def _set_up(
        self, emit: Listener, system: str, processor: str, libc: str, python: str, folder: str
    ) -> None:
        glibc = re.fullmatch(r"glibc 2\.(\d+).*", libc)
        is_served = system == "Linux" and processor in kits.PROCESSORS
        if not (is_served and glibc and int(glibc[1]) >= kits.OLDEST_GLIBC):
            raise MachineError(
                f"{self.title} is {system} on {processor}, with {libc or 'no glibc'}. The runtime "
                f"needs Linux on x86-64 or AArch64, with glibc 2.{kits.OLDEST_GLIBC} or later."
            )
        if not re.fullmatch(r"(3\.\d+)?", python):
            raise MachineError(f"python3 on {self.title} gives its version as '{python}'.")
        emit(
            Note(
                f"Passbench puts IREE's runtime and your modules in {folder} on {self.title}. "
                f"`passbench devices --machine {self.name} --remove` deletes that folder."
            )
        )
        kit = kits.Kit(processor, python or kits.OWN_PYTHON)
        parts = {"code": kit.code(), "libraries": kit.libraries(emit)}
        if not python:
            parts["python"] = kit.interpreter(emit)
        self._unpack_there(emit, parts)

    def _unpack_there(self, emit: Listener, parts: dict[str, Path]) -> None:
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
                for name, folder in parts.items():
                    tar.add(folder, name, filter=_without_bytecode)
            size = archive.tell()
            archive.seek(0)
            script = f"STAMP={kits.stamp()}; {_FIND_KIT}; {_UNPACK}; echo; echo {_DONE.decode()}"
            link = self._run(script)
            # If the far side gives up, its own words say why.
            with suppress(OSError):
                while piece := archive.read(_PIECE_BYTES):
                    title = f"Sending the runtime to {self.title}"
                    emit(Progress(title, archive.tell() // 1000, size // 1000, "kB"))
                    link.input.write(piece)
                link.input.close()
        self._expect(link, _DONE, doing="Cannot put the runtime on")
        link.close()

    def _destination(self) -> list[str]:
        user = ["-l", self.user] if self.user else []
        port = ["-p", str(self.port)] if self.port else []
        return [*user, *port, self.host.strip("[]")]

    def _run(self, script: str) -> Link:
        options = (word for option in _OPTIONS for word in ("-o", option))
        command = shlex.join(["sh", "-c", f"{_FOLDER}; {script}"])
        return Link(self.title, ["ssh", "-T", *options, *self._destination(), command])

    def _expect(self, link: Link, *starts: bytes, doing: str) -> bytes:
        if line := link.line_starting(*starts):
            return line
        complaint = link.complaint().rstrip(".") or "It gives no reason"
        # That status is ssh's own.
        if link.close() != 255:
            raise MachineError(f"{doing} {self.title}: {complaint}.")
        remedy = next((text for words, text in _REMEDIES.items() if words in complaint), "")
        remedy = remedy.format(ssh=shlex.join(["ssh", *self._destination()]))
        raise MachineError(f"Cannot reach {self.title}: {complaint}. {remedy}".strip())


def _without_bytecode(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member
