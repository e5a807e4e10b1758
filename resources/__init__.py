"""Icons and sample models."""

from pathlib import Path

ICON = Path(__file__).parent / "icons" / "passbench.svg"
SAMPLES = Path(__file__).parent / "samples"
