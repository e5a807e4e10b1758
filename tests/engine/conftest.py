import shutil
from dataclasses import dataclass

import pytest

from passbench.engine import Recipe, build, open_model, plan
from passbench.engine.storage.cache import Cache
from tests.reference import TWO_FUNCTIONS


@dataclass(frozen=True)
class Undisturbed:
    """A small model's build with nothing in its way, and the cache before and after it."""

    model: object
    module: bytes
    steps: list
    planned: object
    built: object


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PASSBENCH_CACHE_DIR", str(folder / "built"))
        model = open_model(TWO_FUNCTIONS)
        plan(model, Recipe())
        shutil.copytree(Cache.default().folder, folder / "planned")
        trace = build(model, Recipe())
        steps = [r.step for r in trace.results if not trace.pipeline.step(r.step).runs_in_steps]
        module = trace.compiled_module().read_bytes()
    return Undisturbed(model, module, steps, folder / "planned", folder / "built")


@pytest.fixture
def planned_cache(undisturbed, tmp_path, monkeypatch):
    """Call it to go on with a cache that knows that model's pipeline, and none of its steps."""

    def switch(folder=tmp_path / "cache"):
        monkeypatch.setenv("PASSBENCH_CACHE_DIR", str(folder))
        return shutil.copytree(undisturbed.planned, folder / "entries")

    return switch
