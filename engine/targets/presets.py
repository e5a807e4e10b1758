"""The machines that people know by name, each as a target and an architecture."""

from collections.abc import Collection
from dataclasses import dataclass

from passbench.engine.targets.registry import TARGETS


@dataclass(frozen=True)
class Preset:
    """With no `arch`, it is for this machine."""

    title: str
    target: str
    arch: str = ""


def presets(present: Collection[str]) -> list[list[Preset]]:
    """In groups: this machine's CPU and `present` targets, then each target's other machines."""
    here = [each for each in TARGETS.values() if each.is_cpu or each.name in present]
    groups = [[Preset(f"{each.title} of this machine", each.name) for each in here]]
    for target in TARGETS.values():
        group = [Preset(title, target.name, arch) for arch, title in target.presets]
        if not group and target not in here:
            group = [Preset(f"{target.title}: default architecture", target.name)]
        groups.append(group)
    return list(filter(None, groups))
