"""The machines that people know by name, each as a target and an architecture."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from passbench.engine.errors import InputError
from passbench.engine.targets.registry import TARGETS
from passbench.engine.targets.target import Target


@dataclass(frozen=True)
class Preset:
    """With no `arch`, it is for this machine. `name` stands for it wherever an architecture can."""

    title: str
    target: str
    arch: str = ""
    name: str = ""


def presets(present: Collection[str]) -> list[list[Preset]]:
    """In groups: this machine's CPU and `present` targets, then each target's other machines."""
    here = [each for each in TARGETS.values() if each.is_cpu or each.name in present]
    groups = [[_default_of(each, f"{each.title} of this machine") for each in here]]
    for target in TARGETS.values():
        group = [Preset(each.title, target.name, each.arch, each.name) for each in target.presets]
        if not group and target not in here:
            group = [_default_of(target, f"{target.title}: default architecture")]
        groups.append(group)
    return list(filter(None, groups))


def _default_of(target: Target, title: str) -> Preset:
    return Preset(title, target.name, name=target.name)


_BY_NAME = {preset.name: preset for group in presets(TARGETS) for preset in group}


def target_of_preset(name: str) -> str:
    """Empty if no preset has that name."""
    preset = _BY_NAME.get(name.lower())
    return preset.target if preset else ""


def arch_named(name: str, target: str) -> str:
    """The architecture of the target's preset of that name. Any other name stands for itself."""
    preset = _BY_NAME.get(name.lower())
    return preset.arch if preset and preset.target == target else name


def refuse_unserved(target: Target, arch: str, flags: tuple[str, ...]) -> None:
    """Raises InputError for what the name alone rules out. `flags` are the user's."""
    if (owner := target_of_preset(arch)) not in ("", target.name):
        raise InputError(
            f"{arch} goes with the target {owner}, and the target is {target.name}. "
            f"Change one of them. {_listed(target)}".strip()
        )
    if (reason := target.why_unserved(arch)) and not target.is_arch_set_by(flags):
        raise InputError(f"Cannot compile for {arch}: {reason}")


def unknown_arch(target: Target, arch: str, known: Iterable[str] = ()) -> InputError:
    """`known` has the compiler's own names."""
    own = (target.native_arch, *(each.arch for each in target.presets))
    close = difflib.get_close_matches(arch.lower(), {*_BY_NAME, *own, *known}, n=3, cutoff=0.75)
    sentences = [f"Unknown {target.title} target '{arch}'."]
    if close:
        sentences.append(f"Did you mean {' or '.join(close)}?")
    elif target.is_cpu:
        sentences.append("If it is a GPU, set its target too.")
    if target.presets:
        sentences += [_listed(target), "The compiler's own names work too."]
    return InputError(" ".join(sentences))


def _listed(target: Target) -> str:
    names = ", ".join(filter(None, (target.native_arch, *(each.name for each in target.presets))))
    return names and f"The presets for {target.title} are {names}."
