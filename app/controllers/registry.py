"""The controllers of each kind of tab. Panels and commands stand in the order of these lists."""

from collections.abc import Callable

from passbench.app.controllers import (
    checks,
    comparisons,
    drafts,
    exports,
    ir_panes,
    kernels,
    node_links,
    node_passes,
    node_shades,
    outputs,
    pass_lists,
    performance,
    pipeline_files,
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
    tuning,
)
from passbench.app.controllers.context import Context, RunContext

OF_A_MODEL: tuple[Callable[[Context], object], ...] = (
    drafts.Drafts,
    recipe_settings.RecipeSettings,
    pass_lists.install,
    text_editing.install,
    step_list.StepList,
    step_tools.StepTools,
    ir_panes.IrPanes,
    pipeline_files.PipelineFiles,
    exports.Exports,
    reports.Reports,
    step_commands.StepCommands,
    runs.Runs,
    performance.install,
    kernels.KernelViews,
    tuning.Tuner,
    checks.Checks,
    node_links.NodeLinks,
    node_passes.NodePasses,
    node_shades.NodeShades,
    comparisons.Comparisons,
    outputs.install,
    trace_views.install,
    problems.install,
    saved_plots.install,
)

OF_A_MODULE: tuple[Callable[[RunContext], object], ...] = (
    performance.install,
    outputs.install,
    problems.install,
    saved_plots.install,
)
