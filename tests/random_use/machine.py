"""A state machine that uses the real window at random, and holds it to four promises.

Each seed gives the same gestures, but jobs end when they do, so two runs of it can part ways.
That is why a fault is not shrunk. It comes with the gestures that led to it.
"""

import itertools
import logging
import os
import random
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from passbench.app.window.model_tab import ModelTab
from passbench.app.window.tab import RunTab
from passbench.engine.internal_errors import LOGGER, report_of
from tests.driver import User
from tests.random_use import dialogs, screen
from tests.random_use.files import Files
from tests.random_use.gestures import GESTURES
from tests.random_use.kept_edits import KeptEdits
from tests.random_use.open_requests import OpenRequests

STEPS_A_SEED = 250
_STEPS_TOLD = 40
_PATIENCE_SECONDS = 400
_LOOK_MS = 60


@dataclass
class Tally:
    """`faults` has the steps that led to each. `seen` are the commands that any page has had."""

    steps: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    drawn: Counter[str] = field(default_factory=Counter)
    seen: set[str] = field(default_factory=set)

    @property
    def never_drawn(self):
        return sorted(name for name in self.seen if not self.drawn[name])


class RandomUser(User):
    def __init__(self, qtbot, files, tally, name):
        self.files = files
        self.drawn = tally.drawn
        self.seen = tally.seen
        self.edits = KeptEdits()
        self._tally = tally
        self._name = name
        self._log = []
        self._listening = ExitStack()
        self._start(qtbot)

    def take_step(self, gesture, dice):
        self._tally.steps += 1
        self._log.append(f"{gesture.__name__} in {self.tab.path.name if self.tab else 'no tab'}")
        self.edits.gesture = gesture.__name__
        with self._noting_errors(), dialogs.answering_boxes(dice, self.requests.give_up):
            gesture(self, dice)
            self._answer_dialogs(gesture.__name__, dice)
            QApplication.processEvents()
            self.edits.gesture = ""
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self._check()
            if not self.window.isVisible():
                self._restart()

    def give(self, name, action, dice):
        self.drawn[name] += 1
        self._log[-1] += f": {name} ({action.text()})"
        self.edits.gesture = name
        self.requests.expect_result(name)
        if name == "revert_text":
            self.edits.note_text(self.tab, None)
        action.trigger()
        self._answer_dialogs(name, dice)

    def wait_for(self, condition):
        """It looks less often than a test does, since looking would take most of the time."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "A job does not end."
            self.qtbot.wait(_LOOK_MS)

    def come_to_rest(self):
        self.edits.gesture = ""
        while self._is_at_work():
            self.wait_for(lambda: not self._is_at_work())
            QApplication.processEvents()
        self._note(self.requests.check_at_rest())
        self._note(self.edits.check_at_rest())
        for tab in self._model_tabs():
            self._note(screen.check_current_at_rest(tab))

    def leave(self):
        with self._noting_errors():
            for page in self.window.pages:
                page.commands["cancel"].trigger()
            self.come_to_rest()
        with dialogs.answering_boxes(random.Random(0), self.requests.give_up):
            while not self.window.close():
                pass
        self._forget_window()

    def note_fault(self, complaint, details=""):
        steps = list(enumerate(self._log, 1))[-_STEPS_TOLD:]
        told = "\n".join(f"  {number}. {step}" for number, step in steps)
        self._tally.faults.setdefault(complaint, f"{self._name}:\n{told}\n{details}")

    def _start(self, qtbot):
        super().__init__(qtbot, deletes_window=True)
        self.requests = OpenRequests(self.desktop)
        self._listening.enter_context(self.requests.listening())
        self.edits.follow(self.desktop)
        self.desktop.tabs.added.connect(_shorten_the_work)

    def _restart(self):
        for page in self.window.pages:
            self.window.remove_page(page)
        self._note(self.requests.check())
        self._forget_window()
        self._start(self.qtbot)
        self.commands.reopen.trigger()

    def _forget_window(self):
        self._listening.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _answer_dialogs(self, name, dice):
        while dialog := dialogs.open_dialog():
            self._log[-1] += f", answers '{dialog.windowTitle()}'"
            if dice.random() < 0.2:
                self.qtbot.wait(100)
            dialogs.answer(
                dialog, dice, self.files, lambda path: self.requests.expect_file(name, path)
            )

    def _is_at_work(self):
        """It stops the work that would go on until it is stopped."""
        for page in self.window.pages:
            commands = page.commands.named
            if "pause" in commands:
                commands["pause"].setChecked(False)
            for name in {"stop_tuning", "stop_fuzzing"} & commands.keys():
                commands[name].trigger()
        if screen.is_busy(self.window):
            return True
        timers = self.window.findChildren(QTimer)
        return any(t.isSingleShot() and t.isActive() and t.interval() < 1000 for t in timers)

    def _check(self):
        self._note(self.requests.check())
        self._note(self.edits.check())
        if self.window.isVisible():
            self._note(screen.check_progress(self.desktop))
            for tab in self._model_tabs():
                self._note(screen.check_current(tab))

    def _model_tabs(self):
        return [tab for tab in self.desktop.tabs.all if isinstance(tab, ModelTab)]

    def _note(self, complaints):
        for complaint in complaints:
            self.note_fault(complaint)

    @contextmanager
    def _noting_errors(self):
        """Those in a gesture, in Qt's slots, and on the threads of jobs."""

        def note(kind, error, _):
            self.note_fault(repr(error), "".join(traceback.format_exception(error)))

        handler = logging.Handler()
        handler.emit = lambda record: self.note_fault(str(record.msg), report_of(record.msg))
        LOGGER.addHandler(handler)
        try:
            with (
                patch.object(sys, "excepthook", note),
                patch.object(threading, "excepthook", lambda it: note(None, it.exc_value, None)),
            ):
                yield
        except Exception as error:
            note(None, error, None)
        finally:
            LOGGER.removeHandler(handler)


def _shorten_the_work(tab):
    if isinstance(tab, RunTab):
        tab.session.choices.seconds.set(1)
        tab.session.choices.threads.set(1)
    if isinstance(tab, ModelTab):
        tab.session.fuzzing.format.set("onnx")


def use_at_random(qtbot, folder, number, steps, tally):
    """With a new window and new files. It adds to the tally."""
    end = tally.steps + steps
    weighted = [gesture for gesture, weight in GESTURES.items() for _ in range(weight)]

    examples = itertools.count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            # Hypothesis starts with the simplest example, which is one gesture over and over.
            self.is_random = next(examples) > 0

        # With a rule for each gesture, they would all be drawn equally often.
        @rule(gesture=st.sampled_from(weighted), dice=st.randoms(use_true_random=True))
        def step(self, gesture, dice):
            if self.is_random and tally.steps < end:
                # Hypothesis favours a few numbers, which would give the same few gestures.
                user.take_step(gesture, random.Random(f"{dice.random()} {end - tally.steps}"))

    options = settings(
        max_examples=2,
        stateful_step_count=steps,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    state = tempfile.mkdtemp(dir=folder)
    with patch.dict(os.environ, PASSBENCH_STATE_DIR=state):
        user = RandomUser(qtbot, Files(folder / "files"), tally, f"Seed {number}")
        try:
            run_state_machine_as_test(seed(number)(Machine), settings=options)
        finally:
            user.leave()
