import pytest

from passbench.engine import Recipe, build, open_model
from passbench.engine.targets.presets import presets
from tests.reference import MLP

ELSEWHERE = [preset for group in presets(()) for preset in group if preset.arch]


@pytest.mark.claims
@pytest.mark.parametrize("preset", ELSEWHERE, ids=lambda preset: preset.title)
def test_each_preset_compiles_without_a_complaint(preset):
    trace = build(open_model(MLP), Recipe(target=preset.target, arch=preset.arch))
    assert trace.compiled_module() and not any(result.diagnostics for result in trace.results)
