"""Reads what `iree-run-module --dump_devices` prints."""

import re


def architectures_in(report: str) -> dict[str, str]:
    """The compiler's name for each GPU, by its URI."""
    found = {}
    for section in report.split("# --device=")[1:]:
        uri = section.split()[0]
        if chip := re.search(r"gpu-arch-name: (gfx\w+)", section):
            found[uri] = chip[1]
        elif capability := re.search(r"gpu-compute-capability: (\d+)\.(\d+)", section):
            found[uri] = f"sm_{capability[1]}{capability[2]}"
    return found
