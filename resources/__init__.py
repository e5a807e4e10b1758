"""Icons, sample models, and the files that a launcher or an exported folder gets."""

from pathlib import Path

ICON = Path(__file__).parent / "icons" / "passbench.svg"
LOCK_ICON = ICON.with_name("lock.svg")
SAMPLES = Path(__file__).parent / "samples"
DESKTOP = Path(__file__).parent / "desktop"
RUN_SCRIPT = Path(__file__).parent / "export" / "run.py"
