"""The controllers of each kind of tab. They work in any order.

`ui/shell/layouts.py` has the order of the menus and the panels. Only the Tab key follows these
lists: Qt visits the list of steps, its tools and the IR in the order in which they are made.
"""

from collections.abc import Callable

from passbench.app.controllers import (
    checks,
    comparisons,
    compilers,
    drafts,
    exports,
    fuzzing,
    generation,
    groups,
    ir_panes,
    kernel_steps,
    kernel_timing,
    kernels,
    memory,
    node_links,
    node_passes,
    node_shades,
    outputs,
    own_passes,
    pass_lists,
    performance,
    pipeline_files,
    precision,
    problems,
    recipe_settings,
    reports,
    runs,
    saved_plots,
    step_commands,
    step_list,
    step_tools,
    text_editing,
    trace_views,
    trust,
    tuning,
)
from passbench.app.controllers.context import Context, RunContext

OF_A_MODEL: tuple[Callable[[Context], object], ...] = (
    drafts.Drafts,
    recipe_settings.RecipeSettings,
    compilers.Compilers,
    pass_lists.install,
    text_editing.install,
    step_list.StepList,
    groups.Groups,
    step_tools.StepTools,
    ir_panes.IrPanes,
    pipeline_files.PipelineFiles,
    exports.Exports,
    reports.Reports,
    step_commands.StepCommands,
    runs.RunCommands,
    performance.install,
    kernels.KernelViews,
    kernel_steps.KernelSteps,
    kernel_timing.KernelTiming,
    tuning.Tuner,
    checks.Checks,
    node_links.NodeLinks,
    node_passes.NodePasses,
    node_shades.NodeShades,
    comparisons.Comparisons,
    outputs.install,
    trace_views.install,
    problems.install,
    own_passes.OwnPasses,
    precision.PrecisionCosts,
    memory.MemoryPlans,
    generation.TextGenerator,
    fuzzing.Fuzzer,
    saved_plots.install,
    trust.Trust,
)

OF_A_MODULE: tuple[Callable[[RunContext], object], ...] = (
    performance.install,
    outputs.install,
    problems.install,
    saved_plots.install,
)
