"""Icons, samples, the manual, and the files for a launcher, an export or a report."""

from pathlib import Path

ICONS = Path(__file__).parent / "icons"
ICON, LOCK_ICON = ICONS / "passbench.svg", ICONS / "lock.svg"
SAMPLES = Path(__file__).parent / "samples"
DESKTOP = Path(__file__).parent / "desktop"
REPORT_TEMPLATE = Path(__file__).parent / "report" / "report.html"
# A wheel has a copy of the checkout's `docs`.
_IN_A_WHEEL = Path(__file__).parent / "manual"
MANUAL = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[1] / "docs"
RUN_SCRIPT = Path(__file__).parent / "export" / "run.py"
MEASURING_SCRIPTS = tuple(
    RUN_SCRIPT.with_name(name) for name in ("measure.py", "contenders.py", "profiling.py")
)
SELF_TEST_SCRIPTS = tuple(
    RUN_SCRIPT.with_name(name)
    for name in ("self_test.py", "networks.py", "seeded.py", "pytorch_baseline.py")
)
GENERATING_SCRIPTS = tuple(
    RUN_SCRIPT.with_name(name) for name in ("generate.py", "prompts.py", "sampling.py")
)
SAMPLE_TEXT = Path(__file__).parent / "texts" / "passage.txt"
EXAMPLE_PASSES = Path(__file__).parent / "passes"
