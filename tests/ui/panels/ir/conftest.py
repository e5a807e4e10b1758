import pytest

from passbench.app.session.reading import Reading
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.ir.ir_panel import IrPanel
from passbench.ui.widgets.job_slot import JobSlot


@pytest.fixture
def reading():
    return Reading()


@pytest.fixture
def panel(qtbot, reading):
    panel = IrPanel(reading)
    qtbot.addWidget(panel)
    panel.resize(1000, 400)
    with qtbot.waitExposed(panel):
        panel.show()
    yield panel
    for job in panel.findChildren(JobSlot):
        job.close()


@pytest.fixture
def show(panel, qtbot, tmp_path):
    def show(name, before, after):
        paths = tmp_path / f"{name}.before", tmp_path / f"{name}.after"
        for path, text in zip(paths, (before, after), strict=True):
            path.write_text(text)
        with qtbot.waitSignal(panel.shown, timeout=120_000):
            panel.show_step(name, [StepResult(name, State.CHANGED, *paths)])

    return show
