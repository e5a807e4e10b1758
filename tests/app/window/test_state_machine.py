"""Random edits, undo, cancel and reopening through the real window, against a list of recipes."""

import random
from contextlib import suppress

import psutil
import pytest

from passbench.app.session.paths import draft_path
from passbench.engine import Recipe, build, load_recipe, open_model
from tests.driver import User
from tests.reference import MLP, workers

PHASES = ("dispatch-creation", "flow", "stream")


def drafted():
    return load_recipe(draft_path(MLP)) if draft_path(MLP).exists() else Recipe()


class Machine:
    """`history[:done]` are the recipes up to the current one. Redo leads to the rest."""

    def __init__(self, qtbot, seed):
        self.random, self.user = random.Random(seed), User(qtbot)
        self.history, self.done = [Recipe()], 1
        self._open()

    def toggle(self):
        self._edit(self.user.click_checkbox)

    def drag(self):
        self._edit(lambda step: self.user.drag_step(step, below=self._any_step()))

    def insert(self):
        self._edit(lambda step: self.user.drag_from_library("cse", below=step))

    def press_a_key(self):
        keys = self.random.choice(("Ctrl+Up", "Ctrl+Down", "Ctrl+D", "Ctrl+/", "Ctrl+Backspace"))
        self._edit(lambda step: self.user.press(keys))

    def undo(self):
        self.user.press("Ctrl+Z")
        self.done = max(self.done - 1, 1)

    def redo(self):
        self.user.press("Ctrl+Y")
        self.done = min(self.done + 1, len(self.history))

    def cancel(self):
        self.user.press("Ctrl+.")
        self.user.wait()
        # A build that an edit replaced just before may take a moment longer.
        self.user.wait_for(lambda: not workers())

    def let_it_work(self):
        self.user.qtbot.wait(self.random.randrange(700))

    def kill_a_worker(self):
        for worker in workers()[:1]:
            with suppress(psutil.NoSuchProcess):
                worker.kill()

    def reopen(self):
        self.user.press("Ctrl+W")
        self._open()

    def restart(self):
        self.user.window.close()
        assert not workers()
        self.user = User(self.user.qtbot)
        self._open()

    def check(self):
        user, recipe = self.user, self.history[self.done - 1]
        assert user.recipe == recipe and user.session.build.plan.edits == recipe.edits
        user.wait_for(lambda: drafted() == recipe)
        assert user.commands.undo.isEnabled() == (self.done > 1)
        assert not user.trace or user.trace.recipe.edits == recipe.edits
        assert "Internal error" not in user.banner

    def _open(self):
        self.user.drop(MLP, wait=False)
        self.user.wait_for(lambda: self.user.tab and self.user.session.build.plan)
        self.user.passes.show_unchanged.setChecked(True)
        self.history, self.done = [self.history[self.done - 1]], 1

    def _any_step(self):
        phases = (p for p in self.user.session.build.plan.pipeline.phases if p.id in PHASES)
        steps = (step.id for phase in phases for step in phase.walk())
        # Moving these can put two packs into one kernel, whose tile sizes IREE picks differently
        # from run to run.
        return self.random.choice([step for step in steps if "encoding" not in step])

    def _edit(self, gesture):
        edited = [edit.step for edit in self.user.recipe.edits]
        step = self.random.choice([self._any_step(), self._any_step(), *edited[-1:]])
        self.user.select(step)
        gesture(step)
        if self.user.recipe != self.history[self.done - 1]:
            self.history[self.done :] = [self.user.recipe]
            self.done += 1


RULES = {
    Machine.toggle: 3,
    Machine.drag: 3,
    Machine.insert: 2,
    Machine.press_a_key: 4,
    Machine.undo: 4,
    Machine.redo: 2,
    Machine.cancel: 2,
    Machine.let_it_work: 2,
    Machine.kill_a_worker: 1,
    Machine.reopen: 1,
    Machine.restart: 0.5,
}


def outcome(trace):
    return [(r.step, r.state) for r in trace.results], trace.module and trace.module.read_bytes()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
def test_nothing_is_lost_and_the_last_build_is_that_of_a_fresh_start(seed, qtbot, empty_cache):
    machine = Machine(qtbot, seed)
    rules = [*RULES, *machine.random.choices(list(RULES), list(RULES.values()), k=45)]
    machine.random.shuffle(rules)
    try:
        for rule in rules:
            print(rule.__name__)
            rule(machine)
            machine.check()
        machine.user.press("Ctrl+B")
        machine.user.wait()
        trace = machine.user.trace
        empty_cache()
        assert outcome(trace) == outcome(build(open_model(MLP), trace.recipe))
    finally:
        machine.user.window.close()
