import io
import time

from rich.console import Console

from passbench.app.cli import progress


def wait_for(text, stream):
    deadline = time.monotonic() + 30
    while text not in stream.getvalue() and time.monotonic() < deadline:
        time.sleep(0.01)


def test_a_pipe_gets_plain_lines_while_nothing_else_happens(monkeypatch):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    pipe = io.StringIO()
    with progress.ProgressDisplay(Console(file=pipe, markup=False), "opening") as display:
        wait_for("opening", pipe)
        display.show("step 3 of 9: cse", 2, 9)
        wait_for("cse", pipe)
    lines = pipe.getvalue().splitlines()
    assert all(line.startswith("progress: ") and line.isprintable() for line in lines)
    assert lines[0].endswith(" s, opening") and lines[-1].endswith(" s, step 3 of 9: cse")
