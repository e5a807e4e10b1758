"""The machines that people know by name, each as a target and an architecture."""

from dataclasses import dataclass

from passbench.engine.targets.registry import TARGETS


@dataclass(frozen=True)
class Preset:
    """With no `arch`, it is for this machine."""

    title: str
    target: str
    arch: str = ""


def presets() -> list[list[Preset]]:
    """In groups: this machine's devices, and then each target's other machines."""
    here = [Preset(f"{each.title} of this machine", each.name) for each in TARGETS.values()]
    elsewhere = (
        [Preset(title, target.name, arch) for arch, title in target.presets]
        for target in TARGETS.values()
    )
    return [here, *filter(None, elsewhere)]
