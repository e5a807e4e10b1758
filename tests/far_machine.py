"""OpenSSH's real server on loopback, with its own keys and home, and a link that can be cut."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

import psutil

SSHD = "/usr/sbin/sshd"
_ELF_OF_AARCH64 = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
_ELF_MASK = r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


class FarMachine:
    """It has no `python3` unless it is given one. `programs` goes first on this side's PATH.

    Each connection gets its own `sshd -i`. `sent` counts the bytes to it, which take `delay` each
    way. `before` is a line of shell that runs there before each command.
    """

    def __init__(self, folder, python=None):
        self.folder = folder
        self.home = folder / "far home é"
        self.programs = folder / "near"
        self.sent = 0
        self.delay = 0
        self.is_up = True
        self._connections = []
        self._servers = []
        self.home.mkdir()
        new_key(folder / "host")
        new_key(folder / "user")
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.name = f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"
        started = f'exec {shlex.quote(str(python))} "$@"' if python else "exit 127"
        write_program(folder / "far" / "python3", started)
        self.log_in()
        self._configure()
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def files(self):
        return self.home / ".cache" / "passbench-machine"

    def log_in(self, before="", wrapper=""):
        write_program(
            self.folder / "login",
            f"export HOME={shlex.quote(str(self.home))} PATH={self.folder}/far:$PATH\n"
            f"echo 'Welcome! This greeting comes first.'\n{before}\n"
            f'exec {wrapper} sh -c "$SSH_ORIGINAL_COMMAND"',
        )

    def become_aarch64(self, system_root):
        """Its programs for AArch64 then start in the emulator, in a namespace of their own."""
        write_program(self.folder / "far" / "uname", '[ "$1" = -m ] && echo aarch64 || echo Linux')
        rule = f":arm:M::{_ELF_OF_AARCH64}:{_ELF_MASK}:{shutil.which('qemu-aarch64')}:"
        write_program(
            self.folder / "emulate",
            "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc\n"
            f"printf %s '{rule}' > /proc/sys/fs/binfmt_misc/register\n"
            f'QEMU_CPU=max,pauth=off QEMU_LD_PREFIX={system_root} exec "$@"',
        )
        self.log_in(wrapper=f"unshare -Urm {self.folder}/emulate")

    def processes(self):
        every = psutil.process_iter(["cmdline"])
        return [each for each in every if str(self.files) in (each.info["cmdline"] or ())]

    def cut(self):
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        for server in self._servers:
            server.wait()
        for connection in self._connections:
            connection.close()

    def _configure(self):
        folder = self.folder
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\n"
            f"PasswordAuthentication no\nUsePAM no\nForceCommand {folder}/login\n"
        )
        key = (folder / "host.pub").read_text()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {key}")
        (folder / "config").write_text(
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {folder}/known_hosts\n"
        )
        # ssh finds the user's settings without $HOME, so only an option can give it others.
        write_program(self.programs / "ssh", f'exec /usr/bin/ssh -F {folder}/config "$@"')
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if not self.is_up:
                    client.close()
                    continue
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ours, theirs = socket.socketpair()
                command = [SSHD, "-i", "-q", "-f", self.folder / "sshd_config"]
                with theirs:
                    self._servers.append(subprocess.Popen(command, stdin=theirs, stdout=theirs))
                self._connections += [client, ours]
                self._carry(client, ours, counts=True)
                self._carry(ours, client, counts=False)

    def _carry(self, source, sink, *, counts):
        on_the_way = SimpleQueue()

        def take():
            with suppress(OSError):
                while data := source.recv(1 << 20):
                    self.sent += counts * len(data)
                    on_the_way.put((time.monotonic() + self.delay, data))
            on_the_way.put(None)

        def deliver():
            with suppress(OSError):
                for due, data in iter(on_the_way.get, None):
                    time.sleep(max(due - time.monotonic(), 0))
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_RDWR)

        for work in (take, deliver):
            threading.Thread(target=work, daemon=True).start()
