"""The passes on an imported PyTorch model."""

from dataclasses import replace

from passbench.engine.frontends.frontend import Importing
from passbench.engine.frontends.torch.in_worker import transform
from passbench.engine.passes.spec import Option, PassSpec, specs_among
from passbench.engine.pipeline.steps import Step

LOOP: PassSpec = PassSpec(
    "torch-op-transform",
    "Rewrite the ops that IREE lacks or gets wrong, round after round, until none is left",
    options=(Option("threshold", 20, "The most rounds to run", least=1),),
    loop=lambda step, compiler: transform.TransformLoop(LOOP.settings(step), compiler),
)
DECOMPOSE = PassSpec(
    "torch-apply-decompositions",
    "Replace ops that IREE lacks or gets wrong by PyTorch's own decompositions",
    transform.decompose,
    options=(),
    addable=True,
)
REWRITE = PassSpec(
    "torch-apply-rewrites",
    "Rewrite such ops where PyTorch has no decomposition that serves",
    transform.rewrite,
    options=(),
    addable=True,
)
REWRITE_ALONE = PassSpec(
    "torch-apply-simple-rewrites",
    "Apply the rewrites that need no PyTorch, such as those that keep sums of f16 in f32",
    transform.rewrite_without_pytorch,
    options=(),
    addable=True,
)
CHECK_SUPPORT = PassSpec(
    "torch-check-support", "Name every operator that IREE does not know", transform.check_support
)

TORCH_PASSES = specs_among(globals())


def import_steps(importing: Importing) -> list[Step]:
    if importing.recipe.stock:
        return []
    return [replace(LOOP.step(), body=(DECOMPOSE.step(), REWRITE.step())), CHECK_SUPPORT.step()]


def steps_for_mlir(importing: Importing) -> list[Step]:
    return [] if importing.recipe.stock else [REWRITE_ALONE.step()]
