"""Checks each build, for the Check panel and the badge."""

from dataclasses import dataclass
from functools import partial

from passbench import engine
from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.fault_searches import FaultSearches
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.session.observers import follow
from passbench.app.session.run_choices import RunRequest
from passbench.app.session.verdict import Tolerances
from passbench.engine.blame.findings import Findings, kept_findings
from passbench.engine.checks.kept import keep_check, kept_check, key_for
from passbench.engine.checks.references import digests_of
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace
from passbench.engine.trace.trust import why_untrusted
from passbench.ui.panels.check.badge import CHECKING, Badge
from passbench.ui.panels.check.check_panel import CheckPanel
from passbench.ui.widgets.job_slot import JobSlot

# Nobody has asked for the check after a build, so it must not hold the cores for good.
_UNASKED_SECONDS = 120


@dataclass(frozen=True)
class _Checked:
    check: Check
    findings: Findings
    is_recalled: bool


class _Question:
    """All that decides a verdict. It loads the inputs, so only a job makes one."""

    def __init__(
        self, trace: Trace, request: RunRequest, tolerances: Tolerances, control: Control
    ) -> None:
        self._trace = trace
        self._tolerances = tolerances
        self._control = control
        self._device = request.device(trace.recipe.target, control).uri if trace.module else None
        self._inputs = request.inputs()
        self._entry = request.entry_to_test(trace)
        given = self._inputs and (list(self._inputs), digests_of(self._inputs.values()))
        self._key = key_for(trace, "check", self._entry, self._device, tolerances, given)

    def recalled(self) -> _Checked | None:
        check = kept_check(self._key, self._trace, self._control)
        return _Checked(check, kept_findings(check), is_recalled=True) if check else None

    def answered(self) -> _Checked:
        rtol, atol = self._tolerances
        check = engine.check(
            self._trace,
            self._inputs,
            self._control,
            entry=self._entry,
            device=self._device,
            rtol=rtol,
            atol=atol,
        )
        # The verdict on a failed build takes no run.
        if not self._trace.failure:
            keep_check(self._key, check)
        return _Checked(check, kept_findings(check), is_recalled=False)


class Checks(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.checking = JobSlot(self)
        self._recalling = JobSlot(self)
        self._verdict = tab.session.verdict
        self._settings = tab.settings
        self._asked = False
        self.checking.done.connect(self._on_checked)
        self.checking.failed.connect(lambda message: self._forget(f"Not checked. {message}"))
        self.checking.cancelled.connect(lambda: self._forget("The check was cancelled."))
        self._recalling.done.connect(self._on_checked)
        tab.session.build.started.connect(self._on_building)
        tab.session.build.finished.connect(self._on_built)
        tab.builds.job.failed.connect(self._on_no_build)
        tab.session.choices.inputs_changed.connect(self._on_other_inputs)
        tab.session.verdict.check_wanted.connect(self._check)
        tab.page.results.add("Check", self._make_view)
        self._add_commands()
        self._searches = FaultSearches(tab)

    def _add_commands(self) -> None:
        commands = self._page.commands
        title = "&Check Against the Source"
        commands.add("check", "check", title, self._ask_check, "Ctrl+Shift+C", "Check")
        badge = Badge(self._verdict)
        commands.add_control("badge", badge, at_end=True)
        badge.clicked.connect(self._explain_badge)
        self._page.status.cancel_requested.connect(self.checking.cancel)

    def _explain_badge(self) -> None:
        self._page.bring_forward("Problems" if self._verdict.build_failed.value else "Check")

    def _make_view(self) -> CheckPanel:
        view = CheckPanel(self._verdict, self._page.commands)
        view.tolerances_entered.connect(self._on_tolerances)
        view.along.node_clicked.connect(lambda name: self._session.nodes.choose(name))
        view.step_chosen.connect(self._searches.open_diff)
        follow(lambda: view.offers.show_offers(self._searches.offers()), self._verdict.found)
        return view

    def _on_building(self) -> None:
        self._verdict.build_failed.set(False)
        self._forget("Waiting for the build.")

    def _on_no_build(self) -> None:
        """The editor shows an error in its text, and Problems does not."""
        self._verdict.build_failed.set(not self._build.text_error)

    def _on_built(self) -> None:
        trace = self._build.trace
        if trace:
            self._verdict.build_failed.set(trace.failure is not None)
        # A failed build is a fault to blame or reduce, and checking it runs nothing.
        if trace and trace.model.hazard and not trace.failure:
            self._forget(f"Not checked. {why_untrusted(trace.model)}")
        elif trace and (trace.failure or (trace.module and self._settings.check_builds)):
            self._start(trace, self._settings.timeout or _UNASKED_SECONDS)
        elif not self._build.busy:
            self._forget("Press Check to compare the compiled model with its source.")
            if trace and trace.module:
                self._recall(trace)

    def _on_other_inputs(self) -> None:
        if self._asked and self.checking.busy:
            self._check()
        else:
            self._on_built()

    def _on_tolerances(self, tolerances: Tolerances) -> None:
        if tolerances != self._verdict.tolerances:
            self._verdict.tolerances = tolerances
            if self._build.trace:
                self._ask_check()

    def _ask_check(self) -> None:
        self._page.bring_forward("Check")
        self._check()

    def _check(self) -> None:
        start = partial(self._start, timeout=self._settings.timeout, asked=True)
        self._tab.builds.when_compiled(BuildRequest("Check", start, self.checking))

    def _question_about(self, trace: Trace) -> partial[_Question]:
        request = self._session.choices.request()
        return partial(_Question, trace, request, self._verdict.tolerances)

    def _start(self, trace: Trace, timeout: float | None, asked: bool = False) -> None:
        """A check that is `asked` for runs even if its verdict was kept."""
        ask = self._question_about(trace)

        def work(control: Control) -> _Checked:
            question = ask(control)
            return question.answered() if asked else question.recalled() or question.answered()

        self._forget(CHECKING, checking=True)
        self.checking.start(work, timeout)
        self._asked = asked
        if asked:
            self._page.status.show_busy(self.checking, CHECKING)

    def _recall(self, trace: Trace) -> None:
        ask = self._question_about(trace)

        def work(control: Control) -> _Checked | None:
            try:
                return ask(control).recalled()
            except (InputError, ModelError):
                # Nobody has asked. A check would say which device or file is missing.
                return None

        self._recalling.start(work)

    def _forget(self, message: str, *, checking: bool = False) -> None:
        self.checking.abandon()
        self._recalling.abandon()
        self._asked = False
        self._verdict.forget(message, checking=checking)

    def _on_checked(self, checked: _Checked | None) -> None:
        if not checked:
            return
        self._verdict.set_check(checked.check, checked.findings, is_recalled=checked.is_recalled)
        if self._asked:
            self._page.status.show_idle(str(checked.check))
