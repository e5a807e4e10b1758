"""Icons and sample models."""

from pathlib import Path

ICON = Path(__file__).parent / "icons" / "passbench.svg"
LOCK_ICON = ICON.with_name("lock.svg")
SAMPLES = Path(__file__).parent / "samples"
