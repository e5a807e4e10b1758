"""The passes and flags that the installed compiler has, with their descriptions and options."""

import re
from dataclasses import replace

from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.jobs.worker import call
from passbench.engine.passes.info import Catalog, OptionInfo, PassInfo
from passbench.engine.storage.cache import Cache, key_of

_PASS = re.compile(r"  --(\S+?) *-   (.*)")
_OPTION = re.compile(r"    --([\w.-]+?)(?:=<(.*?)>)? *-(?: (.*))?")
_FLAG = re.compile(r"  --(iree-[\w.-]+)(?:\[?=<(.*?)>\]?)? +- (.*)")
_CHOICE = re.compile(r" +=(\S+)")


def pass_catalog(control: Control | None = None) -> Catalog:
    """The registered passes by name."""
    catalog: Catalog = Cache.default().remembered(
        key_of("catalog"),
        lambda: call(list_passes, control=control or Control()),
    )
    return catalog


def list_passes(emit: Listener) -> Catalog:
    passes: list[PassInfo] = []
    for line in run_iree_tool("iree-opt", "--list-passes").stdout.splitlines():
        if match := _PASS.fullmatch(line):
            passes.append(PassInfo(match[1], match[2].strip()))
        elif match := _OPTION.fullmatch(line):
            option = OptionInfo(match[1], match[2] or "bool", (match[3] or "").strip())
            if option.name != "target-registry":
                passes[-1] = replace(passes[-1], options=(*passes[-1].options, option))
        elif (match := _CHOICE.match(line)) and passes[-1].options:
            *others, last = passes[-1].options
            last = replace(last, choices=(*last.choices, match[1]))
            passes[-1] = replace(passes[-1], options=(*others, last))
    return {info.name: info for info in passes}


def flag_catalog(control: Control, tool: str = "iree-compile") -> list[OptionInfo]:
    """IREE's own flags by name. LLVM's thousands are left out."""
    flags: list[OptionInfo] = Cache.default().remembered(
        key_of("flags", tool), lambda: call(list_flags, tool, control=control)
    )
    return flags


def list_flags(emit: Listener, tool: str) -> list[OptionInfo]:
    flags = []
    # An entry goes on over the lines that are indented further.
    for entry in re.split(r"\n(?!   )", run_iree_tool(tool, "--help-hidden").stdout):
        first, *more = entry.split("\n")
        if match := _FLAG.fullmatch(first):
            choices = tuple(found[1] for found in map(_CHOICE.match, more) if found)
            text = (match[3], *(line.strip() for line in more if not _CHOICE.match(line)))
            flags.append(OptionInfo(match[1], match[2] or "bool", " ".join(text), choices))
    return sorted(flags, key=lambda flag: flag.name)
