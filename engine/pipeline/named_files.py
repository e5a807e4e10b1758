"""Finds the files that flags, pass options and MLIR name, and tells inputs from outputs."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.model.model import Model
from passbench.engine.pipeline.options import parse_pipeline
from passbench.engine.pipeline.pass_files import added_step, files_of
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.limits import SETTINGS_BYTES

# IREE's help gives a path the type of any string, so these go by the words in an option's name.
_PATH_OPTION = re.compile(
    r"\b(?:file|filename|paths?|dir|library|bitcode|toolkit|link-module|load-plugin"
    r"|substitute|substitutions|parameter-import)\b|-(?:from|with)$"
)
_OUTPUT_OPTION = re.compile(
    r"\b(?:output-(?:file|path)|listing|reproducer|tree-dir|(?:export|splat)-(?:parameters|path))"
    r"|-to$|parameter-(?:export|splat)$|\bdump-.*(?:file|path)$"
)
# An option of these is simply called path or file.
_WRITING_PASS = re.compile(r"\b(?:dump|export|generate|snapshot)\b")
_OBJECT_SEARCH = "--iree-hal-executable-object-search-path="
_KERNEL_SOURCES = "replace-kernels"
# As in #hal.executable.object<{path = "a.o"}>, or a script's {"patterns-file" = "b.mlir"}.
# Bytecode holds the first as text too.
_MLIR_PATH = re.compile(rb'(?:path|file|file-?name)"?\s*=\s*"((?:[^"\\\n]|\\.){1,4096})"')
_MLIR_ESCAPE = re.compile(rb"\\(?:([0-9A-Fa-f]{2})|(.))")
_PIECE_BYTES, _OVERLAP_BYTES = 1 << 19, 1 << 14


@dataclass(frozen=True)
class NamedFiles:
    """Paths as they were typed. A value that can be taken in several ways gives one for each."""

    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()

    def __add__(self, other: "NamedFiles") -> "NamedFiles":
        return NamedFiles(self.read + other.read, self.written + other.written)

    @property
    def only_read(self) -> list[str]:
        """Without the files and folders that the build itself changes."""
        outputs = [os.path.realpath(path) for path in self.written if "\0" not in path]
        changed = {*outputs, *(str(Path(path).parent) for path in outputs)}
        return [p for p in self.read if "\0" not in p and os.path.realpath(p) not in changed]


def named_by_flags(flags: Sequence[str]) -> NamedFiles:
    options = (flag.partition("=") for flag in flags if not flag.startswith(_OBJECT_SEARCH))
    named = (_named_by_option("", name.lstrip("-"), value) for name, _, value in options)
    return _with_nested(sum(named, NamedFiles()), flags)


def named_by_steps(steps: Iterable[Step], flags: Sequence[str]) -> NamedFiles:
    return _with_nested(_named_by_steps(steps), flags)


def named_by_edits(edits: Iterable[Edit]) -> NamedFiles:
    """Those of a kernel's passes, whose steps are not known before the kernel is."""
    steps = (
        replace(added_step(edit.step, edit.insert), options=edit.options, enabled=edit.enabled)
        for edit in edits
    )
    return _named_by_steps(steps)


def named_by_model(model: Model, flags: Sequence[str]) -> NamedFiles:
    """Such as the object file of a hand-written kernel. Weights are in the model's digest."""
    if not model.contents.can_name_files:
        return NamedFiles()
    cache, key = Cache.default(), key_of("named files", model.digest)
    if (names := cache.value(key)) is None:
        names = _paths_in_mlir(Path(model.path))
        if not model.changed_on_disk():
            cache.put_value(key, names)
    return NamedFiles(_resolved(names, flags))


def _named_by_steps(steps: Iterable[Step]) -> NamedFiles:
    named = NamedFiles()
    for step in (each for each in steps if each.enabled):
        named += NamedFiles(tuple(files_of(step)))
        if step.kernel_edits:
            named += named_by_edits(step.kernel_edits)
        for name, value in step.options:
            named += _named_by_option(step.name, name, value)
    return named


def _named_by_option(pass_name: str, name: str, value: str) -> NamedFiles:
    if pass_name == _KERNEL_SOURCES:
        return NamedFiles((value.partition(":")[2],))
    is_path = bool(_PATH_OPTION.search(name))
    if _OUTPUT_OPTION.search(name) or (is_path and _WRITING_PASS.search(pass_name)):
        return NamedFiles(written=tuple(_paths_in(value, ",")))
    if "pipeline" in name or name.endswith("-with"):
        # MLIR takes quotes or braces round a value with spaces.
        inner = _named_by_steps(parse_pipeline(re.sub(r"([\"'])(.*?)\1", r"{\2}", value)))
        # The other kind of value is a command, such as an interpreter with its script.
        words = tuple(word for word in _paths_in(value, r"\s") if _is_file(word))
        return inner + NamedFiles(words)
    return NamedFiles(tuple(_paths_in(value, ",")) if is_path else ())


def _paths_in(value: str, separator: str) -> Iterator[str]:
    """The forms are path, scope=path and path@entry, alone or in a list."""
    for item in dict.fromkeys((value, *re.split(separator, value))):
        bare = item.strip(" {}\"'")
        for path in (bare, bare.partition("=")[2]):
            yield from filter(None, (path, path.rpartition("@")[0]))


def _with_nested(named: NamedFiles, flags: Sequence[str]) -> NamedFiles:
    """A script or a kernel's source can name further files."""
    if not named.read:
        return named
    nested: list[str] = []
    for path in map(Path, named.read):
        with suppress(OSError, ValueError):
            files = sorted(path.glob("*.mlir*")) if path.is_dir() else [path]
            for file in files:
                if file.is_file() and file.stat().st_size <= SETTINGS_BYTES:
                    nested += _paths_in_mlir(file)
    # A file in the cache is named after its content, and its time is that of its last use.
    cache = Cache.default().folder
    read = tuple(path for path in named.read if Path(path).parent != cache)
    return NamedFiles(read + _resolved(nested, flags), named.written)


def _resolved(names: Iterable[str], flags: Sequence[str]) -> tuple[str, ...]:
    """IREE looks in the working folder and on its search path."""
    search = [f.removeprefix(_OBJECT_SEARCH) for f in flags if f.startswith(_OBJECT_SEARCH)]
    folders = ["", *(folder for value in search for folder in _paths_in(value, ","))]
    paths = (str(Path(folder, name)) for name in names for folder in folders)
    return tuple(path for path in paths if not os.path.isdir(path))  # noqa: PTH112


def _paths_in_mlir(path: Path) -> list[str]:
    found: list[bytes] = []
    with suppress(OSError), path.open("rb") as file:
        text = b""
        while piece := file.read(_PIECE_BYTES):
            text = text[-_OVERLAP_BYTES:] + piece
            # Most pieces of a large model are weights, and this is far quicker than the pattern.
            # The search for one byte is quicker still, and hexadecimal text fails it.
            if b"=" in text and (b"path" in text or b"file" in text):
                found += _MLIR_PATH.findall(text)
    names = (_MLIR_ESCAPE.sub(_unescaped, name) for name in dict.fromkeys(found))
    return [name.decode(errors="replace") for name in names]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2]


def _is_file(path: str) -> bool:
    """Unlike Path's method, this takes a name that is too long for one that is not there."""
    return os.path.isfile(path)  # noqa: PTH113
