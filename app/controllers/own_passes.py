"""Adds passes of the user's own to the pipeline, and shows the selected one's code."""

from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.small_files import save
from passbench.app.session.observers import follow
from passbench.engine.storage.files import write_file
from passbench.resources import EXAMPLE_PASSES
from passbench.ui.panels.passes.pass_code_panel import PassCodePanel
from passbench.ui.widgets.menus import menu

_PANEL = "Pass Code"
_KINDS = "Passes (*.py *.mlir *.pdl)"
_EXAMPLES = {
    "new_python_pass": ("In &Python…", "example.py"),
    "new_pdl_pass": ("As P&DL Patterns…", "example_pdl.mlir"),
    "new_transform_pass": ("As a &Transform Script…", "example_transform.mlir"),
}


class OwnPasses(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        page = tab.page
        self._code = tab.session.pass_code
        self._step = ""
        build = tab.session.build
        page.results.add(_PANEL, partial(PassCodePanel, self._code, tab.reading))
        ask = partial(tab.dialogs.ask_file, "Add a Pass", _KINDS, self._ask_for_trust)
        page.commands.add("add_pass", "own passes", "Add a Pass from a &File…", ask)
        examples = [
            page.commands.add(name, None, text, partial(self._ask_where, EXAMPLE_PASSES / file))
            for name, (text, file) in _EXAMPLES.items()
        ]
        page.commands.place("own passes", menu(page, "&New Pass", *examples))
        tab.session.edits.file_offered.connect(self._ask_for_trust)
        self._code.saved.connect(tab.builds.start)
        self._code.failed.connect(page.banner.show_error)
        tab.builds.job.events.connect(lambda events: self._code.take_events(events, self._step))
        page.closing.connect(self._code.save)
        selection = tab.session.selection
        follow(self._show_code, selection.changed, build.started, build.finished, build.revised)
        build.progressed.connect(
            lambda ids: self._show_code() if selection.current in ids else None
        )

    def _ask_for_trust(self, path: Path, after: str = "") -> None:
        message = f"{path.name} is code, which can do all that you can."
        self._page.banner.offer(message, "Trust and Add", partial(self._add, path, after))

    def _ask_where(self, example: Path) -> None:
        def write(path: Path) -> None:
            if save(self._page, partial(write_file, data=example.read_bytes()), path):
                self._add(path, "")

        self._tab.dialogs.ask_to_save("New Pass", example.suffix.lstrip("."), write, "_pass")

    def _add(self, path: Path, after: str) -> None:
        self._session.edits.insert(str(path.absolute()), after or self._usual_place())
        if self._code.path:
            self._session.open_panel(_PANEL)

    def _usual_place(self) -> str:
        """After the selected step, or the first one after it that leaves MLIR to work on."""
        current = self._session.selection.current
        ids = list(self._build.steps)
        later = ids[ids.index(current) :] if current in ids else ids
        with_mlir = (id for id in later if any(r.is_mlir for r in self._build.results.get(id, ())))
        return next(with_mlir, current)

    def _show_code(self) -> None:
        """The panel stays with the last pass while the user looks at other steps."""
        step = self._session.selection.step
        code = self._code
        own = [each for each in self._build.steps.values() if each.file]
        same = (each for each in own if Path(each.file) == code.path)
        step = step if step and step.file else next(same, own[0] if own else None)
        self._page.results.offer(_PANEL, step is not None)
        self._step = step.id if step else ""
        if step:
            code.show(Path(step.file))
            if step.id not in self._build.stale and step.id != self._build.running:
                code.take_results(self._build.results.get(step.id, []))
