"""Generates text for the Generate panel, and times that."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.runs import when_ready
from passbench.app.controllers.tasks import Task
from passbench.app.session.generation import Runner
from passbench.engine.generation.generation import (
    generate_each,
    generate_in_framework,
    profile_phases,
    requests_by_context,
)
from passbench.engine.generation.requests import GenerationRequest, LanguageBuild
from passbench.engine.jobs.control import Control, Note, Progress
from passbench.engine.trace.results import Trace
from passbench.ui.panels.run.generate_panel import GeneratePanel

_TITLE = "Generate"
_BUSY = "Generating"
# Before anything has been generated, the kernels are timed for a prompt of this length.
_USUAL_PROMPT = 128

_Work = Callable[[Trace, LanguageBuild, Control], object]


class TextGenerator(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings)
        self._state = tab.session.generation
        if not (language := tab.session.document.model.contents.language):
            return
        if language.settings.do_sample:
            self._state.temperature.set(language.settings.temperature)
        commands = tab.page.commands
        idle = self.job.while_idle
        for id, title, button, run, enabled in (
            ("generate", "&Generate Text", "Generate", self._generate, idle),
            ("time_by_context", "Time by Context &Length", "Time by Context", self._time, idle),
            ("profile_phases", "Profile Prefill a&nd Decode", "Profile", self._profile, idle),
            ("stop_generating", "Stop Generating", "Stop", self.job.cancel, self.job.while_busy),
        ):
            commands.add(id, "generate", title, run, button=button, enabled=enabled)
        make = partial(GeneratePanel, self._state, self._document, commands, language.chat)
        tab.page.results.add(_TITLE, make, data=self._state)
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(tab.page.banner.show_error)
        tab.session.open_panel(_TITLE)

    def _generate(self) -> None:
        request = self._state.next_request()
        self._start("Generate", self._racing(lambda _: [request], shows_text=True))

    def _time(self) -> None:
        self._start("Time by Context", self._racing(requests_by_context, shows_text=False))

    def _racing(
        self, requests_for: Callable[[LanguageBuild], list[GenerationRequest]], *, shows_text: bool
    ) -> _Work:
        framework = self._session.choices.framework.value
        with_framework = self._state.with_framework.value

        def work(trace: Trace, build: LanguageBuild, control: Control) -> None:
            identity = trace.module, trace.weights, build.call.device, build.call.threads
            control.emit(Runner(f"IREE {_precision_of(trace)}", identity, shows_text))
            generations = generate_each(build, requests_for(build), control)
            if with_framework:
                control.emit(Progress(f"{_BUSY} with {framework}, to compare"))
                control.emit(Runner(framework, (trace.model.digest, build.call.threads)))
                generate_in_framework(trace.model, generations, build.call.threads, control)

        return work

    def _profile(self) -> None:
        runs = [speed.runs[-1] for speed in self._state.speeds.values()]
        lengths = (runs[0][0].context, runs[0][-1].context) if runs else (_USUAL_PROMPT,) * 2

        def work(trace: Trace, build: LanguageBuild, control: Control) -> object:
            prompt, context = (min(each, build.context) for each in lengths)
            control.emit(Progress(f"{_BUSY} under the profiler, from {prompt:,} tokens"))
            return profile_phases(trace, build, prompt, context, control)

        self._start("Profile Prefill and Decode", work)

    def _start(self, title: str, work: _Work) -> None:
        self._page.bring_forward(_TITLE)
        if self._build.busy:
            self._state.status.set("It starts when the model has compiled.")
        start = partial(self._run, work)
        clear = partial(self._state.status.set, "")
        when_ready(self._tab, BuildRequest(title, start, self.job, dropped=clear))

    def _run(self, work: _Work, trace: Trace) -> None:
        request = self._session.choices.request()

        def on_device(control: Control) -> object:
            device = request.device(trace.recipe.target, control).uri
            return work(trace, LanguageBuild.of(trace, device, request.threads), control)

        self._state.begin()
        self._state.status.set("")
        self.job.run(on_device, f"{_BUSY}…")

    def _on_events(self, events: list[object]) -> None:
        self._state.take(events)
        for event in events:
            if isinstance(event, Note):
                self._page.banner.show_notice(event.text)
            elif isinstance(event, Progress):
                self.job.show_progress(f"{event}…")

    def _on_done(self, kernels: object) -> None:
        if isinstance(kernels, dict):
            self._state.kernels.set(kernels)


def _precision_of(trace: Trace) -> str:
    """That of most of its weights."""
    counts: Counter[str] = Counter({"f32": 0})
    for layer in trace.layers:
        counts[layer.precision] += layer.count
    return counts.most_common(1)[0][0]
