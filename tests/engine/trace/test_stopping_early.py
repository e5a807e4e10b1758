import pytest

from passbench.engine import Recipe, build, open_model, plan
from tests.models.reaching_ir import with_passes_in_an_attribute


@pytest.mark.parametrize("saves", [False, True])
def test_a_failure_is_a_result_even_if_a_retry_would_lack_the_last_step(saves, tmp_path):
    (source := tmp_path / "failing.mlir").write_text(with_passes_in_an_attribute("no-such-pass"))
    model = open_model(source, trust=True)
    fast, plain = (
        [step.id for step in plan(model, Recipe(fast_flags=on)).pipeline.walk()]
        for on in (True, False)
    )
    until = next(id for id in fast if id not in plain and id.startswith("dispatch-creation/"))
    file = tmp_path / "saved.mlir"
    trace = build(model, Recipe(), until=until, save_ir=file if saves else None)
    assert trace.failure.step == "preprocessing/iree-preprocessing-attr-based-pipeline"
    assert trace.recipe.fast_flags and not file.exists()
