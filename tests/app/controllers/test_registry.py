"""No controller depends on its place in the registry."""

import random
import shutil

import pytest
from PySide6.QtWidgets import QMenu, QToolBar

from passbench.app.controllers import registry
from passbench.app.window.module_tab import ModuleTab
from passbench.engine import Recipe
from tests.reference import MLP

SIZES = (("batch", 2),)


def backwards(controllers):
    return controllers[::-1]


def shuffled(controllers):
    return tuple(random.Random(0).sample(controllers, len(controllers)))


def listed(actions):
    return [
        (
            action.text(),
            action.shortcut().toString(),
            action.isEnabled(),
            listed(menu.actions()) if (menu := QMenu.menuInAction(action)) else [],
        )
        for action in actions
        if action.isVisible()
    ]


def appearance(user):
    results = user.bench.results
    bars = user.window.page.findChildren(QToolBar)
    return {
        "menus": listed(user.window.menuBar().actions()),
        "toolbars": [listed(bar.actions()) for bar in bars if bar.isVisible()],
        "panels": listed(results.menu.actions()),
        "in front": (results.tabs.currentIndex(), user.session.results_open.value),
    }


def assert_looks_the_same_in_another_order(user, monkeypatch, path, reorder):
    user.drop(path)
    usual = appearance(user)
    user.commands.close_tab.trigger()
    monkeypatch.setattr(registry, "OF_A_MODEL", reorder(registry.OF_A_MODEL))
    monkeypatch.setattr(registry, "OF_A_MODULE", reorder(registry.OF_A_MODULE))
    user.drop(path)
    assert appearance(user) == usual


@pytest.mark.parametrize("reorder", [backwards, shuffled])
def test_a_models_tab_looks_and_works_the_same_in_any_order(user, monkeypatch, reorder):
    assert_looks_the_same_in_another_order(user, monkeypatch, MLP, reorder)
    document = user.session.document
    kernels = user.session.kernels
    document.change("Dimensions", Recipe(dims=SIZES))
    assert user.run()
    user.commands.check.trigger()
    user.wait()
    assert user.session.verdict.check.cases and not user.session.verdict.check.fault

    # One controller lists the kernels, another traces them, and a third finds their nodes.
    for name in list(kernels.built)[:2]:
        kernels.chosen.set(name)
        user.wait()
        assert kernels.stages and kernels.sources.value


def test_a_kernel_is_traced_as_the_new_build_has_it_in_any_order(user, monkeypatch):
    monkeypatch.setattr(registry, "OF_A_MODEL", backwards(registry.OF_A_MODEL))
    user.drop(MLP)
    kernels = user.session.kernels
    kernels.chosen.set(next(iter(kernels.built)))
    user.wait()
    traced = []
    user.session.build.revised.connect(lambda: traced.append(kernels.kernel))
    old = kernels.kernel
    user.commands.compile.trigger()
    user.wait()
    assert traced and all(kernel is kernels.kernel for kernel in traced)
    assert kernels.kernel is not old


def test_a_modules_tab_looks_the_same_in_any_order(user, monkeypatch, tmp_path):
    user.drop(MLP)
    module = shutil.copy(user.trace.module, tmp_path / "mlp.vmfb")
    assert_looks_the_same_in_another_order(user, monkeypatch, module, backwards)
    assert isinstance(user.tab, ModuleTab)
