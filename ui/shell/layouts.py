"""The order of each kind of page's menus, toolbar and panels."""

from dataclasses import dataclass, field

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton, QWidget

from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.icons import SIZE, set_icon
from passbench.ui.widgets.menus import Item, menu

# None is a separator.
_Row = tuple[str | None, ...]


@dataclass(frozen=True)
class PageLayout:
    """`menus` lists groups, `toolbar` the ids of commands, and `panels` each tab's results."""

    menus: dict[str, _Row]
    toolbar: _Row = ()
    panels: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def make_menus(self, page: QWidget, own: Commands, shared: Commands) -> list[QMenu]:
        placed = {group for groups in self.menus.values() for group in groups}
        if unknown := own.groups.keys() - placed:
            raise ValueError(f"No menu has the group '{unknown.pop()}'.")
        menus = []
        for title, groups in self.menus.items():
            items: list[Item] = []
            for group in groups:
                items += (*own.groups[group], *shared.groups[group]) if group else (None,)
            menus.append(menu(page, title, *items))
        return menus

    def fill_toolbar(self, bar: QToolBar, own: Commands, shared: Commands) -> None:
        named = shared.named | own.named
        bar.setIconSize(SIZE)
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for name in self.toolbar:
            if not name:
                bar.addSeparator()
                continue
            if name in _ICONS:
                set_icon(named[name], _ICONS[name])
            bar.addAction(named[name])
            button = bar.widgetForAction(named[name])
            if isinstance(button, QToolButton):
                if name in _ICON_ONLY:
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
                elif name in _WIDEST:
                    button.setFixedWidth(bar.fontMetrics().horizontalAdvance(_WIDEST[name]) + 34)


_OPENING = ("new", None, "open", "reopen", "workspace", None)
_VIEW = ("panes", "panels", "tabs", None, "banner", None, "theme", "palette")
_READING = ("steps", None, "read IR", "only layer", "view IR", None)
_GO = (
    *("walk", "walk op", None),
    *("changes", None),
    *("names", None),
    *("find", "find step", "jump"),
)
_SAVING = ("save outputs", "save plots", None)
_HELP = ("help", None, "errors", "about")
# By the id of each command in a toolbar. Those in _ICON_ONLY need no words.
_ICONS = {
    **{name: name for name in ("open", "new", "undo", "redo", "dimensions", "flags", "compare")},
    **{name: name for name in ("compile", "run", "check", "tune", "export")},
    "reset_all": "reset",
    "reload": "reset",
    "choose_weights": "weights",
}
# These say what is set, and keep the width of this text.
_WIDEST = {"flags": "Flags: default", "dimensions": "Dims: batch=128"}
_ICON_ONLY = ("open", "new", "undo", "redo", "reset_all")

WELCOME = PageLayout(
    {"&File": (*_OPENING, "cancel", None, "close"), "&View": _VIEW, "&Help": _HELP}
)

MODULE = PageLayout(
    {
        "&File": (*_OPENING, "weights", None, *_SAVING, "close"),
        "&View": _VIEW,
        "&Run": ("run", "run control", None, "run setup", "machines", "cancel", "timeout"),
        "&Help": _HELP,
    },
    ("new", "open", None, "run", "choose_weights"),
    {title: (title,) for title in ("Performance", "Outputs", "Problems")},
)

RESULTS = PageLayout(
    WELCOME.menus, ("new", "open"), {title: (title,) for title in ("Performance", "Kernels")}
)

LOG = PageLayout(
    {
        "&File": (*_OPENING, "log", "cancel", None, "compare", None, "take step", None, "close"),
        "&View": (*_READING, *_VIEW),
        "&Go": _GO,
        "&Help": _HELP,
    },
    ("new", "open", None, "reload", "compare"),
    {title: (title,) for title in ("Ops per Pass", "Problems")},
)

MODEL = PageLayout(
    {
        "&File": (
            *_OPENING,
            *("save text", "pipeline file", None),
            *("export", "report", "take step", *_SAVING),
            "close",
        ),
        "&Edit": (
            *("undo", None),
            *("text", None),
            *("edit step", "step tools", "own passes", "reset"),
        ),
        "&View": ("summary", *_READING, "library", *_VIEW),
        "&Go": _GO,
        "&Build": (
            *("build", "run to step", "cancel", None),
            *("recipe", "compiler", "precision", "timeout", None),
            "pass list",
        ),
        "&Run": (
            *("run", "trust", "run control", None),
            *("run setup", "machines", "baselines", None),
            *("tune", None),
            "generate",
        ),
        "&Kernel": ("profile", "time kernel", None, "kernel steps", None, "edit kernel"),
        "&Check": ("check", "check builds", None, "blame", None, "compare", None, "fuzz"),
        "&Help": _HELP,
    },
    (
        *("new", "open", None),
        *("undo", "redo", "reset_all", None),
        *("compile", "run", "check", "tune", "export", None),
        *("target", "stock", "flags", "dimensions", "route", "compiler", "badge"),
    ),
    {
        "Structure": ("Model", "Ops per Pass", "Rewrites", "Lowering", "Pass Code"),
        "Correctness": ("Check", "Outputs", "Generate", "Compare", "Fuzz"),
        "Speed": ("Performance", "Kernels", "Tune"),
        "Size": ("Memory", "Precision"),
        "Problems": ("Problems",),
    },
)
