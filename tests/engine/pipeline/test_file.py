import pytest

from passbench.engine import Edit, InputError, Recipe, load_recipe, save_recipe

# Files like this one are out there. It must open in every later release.
VERSION_1 = """\
format = "passbench-pipeline"
version = 1
target = "cuda"
arch = "sm_86"
fast_flags = false
flags = [
    "--iree-opt-level=O2",
]

[dims]
"größe.0" = 4

[[edits]]
step = "flow/cse"
after = "stream/start"
enabled = false

[[edits]]
step = "added/canonicalize"
insert = "canonicalize"
after = "flow/cse"
[edits.options]
top-down = "false"
"""
RECIPE = Recipe(
    target="cuda",
    arch="sm_86",
    fast_flags=False,
    flags=("--iree-opt-level=O2",),
    dims=(("größe.0", 4),),
    edits=(
        Edit("flow/cse", after="stream/start", enabled=False),
        Edit("added/canonicalize", "canonicalize", "", "flow/cse", True, (("top-down", "false"),)),
    ),
)
HEAD = 'format = "passbench-pipeline"\nversion = 2\n'


def test_version_1_opens_as_windows_saves_it(tmp_path):
    path = tmp_path / "Mon pipeline.TOML"
    path.write_text(VERSION_1, encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path) == RECIPE


def test_saving_writes_only_what_differs_from_the_default(tmp_path):
    save_recipe(RECIPE, tmp_path / "a.toml")
    assert (tmp_path / "a.toml").read_text() == VERSION_1.replace("version = 1", "version = 2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks the line format"),
        ("[project", "Expected"),
        (HEAD.replace("2", "3"), "its version is 3"),
        (HEAD + "basic_microkernels = true", "unknown field `basic_microkernels`"),
        (HEAD + "[candidates]\nconv = 4", "got `int` at `candidates.conv`"),
        (HEAD + "stock = 'yes'", "expected `bool`, got `str` at `stock`"),
        (HEAD + "flag = []", "unknown field `flag`"),
        (HEAD + "target = 'tpu'", "'tpu' is not one of"),
        (HEAD + "[dims]\nn = 0", ">= 1 at `dims.n`"),
        (HEAD + "[dims]\nn = true", "got `bool` at `dims.n`"),
        (HEAD + "flags = ['--a', 2]", r"got `int` at `flags\[1\]`"),
        (HEAD + "[values]\naxis = [0, 'x']", r"got `str` at `values.axis\[1\]`"),
        (HEAD + "[[kernels]]\nname = 'k'\ntiles.rows = []", r"at `kernels\[0\].tiles.rows`"),
        (HEAD + "[[kernels]]\nname = 'k'\ntiles.'a b' = [1]", "'a b' at .* is no name"),
        (HEAD + "[[edits]]\nstep = 'a'\nenable = false", r"`enable` at `edits\[0\]`"),
        (HEAD + "[[edits]]\nenabled = false", r"missing required field `step` at `edits\[0\]`"),
        (HEAD + "[[edits]]\nstep = 'a'\n" * 2, "the same step"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(text, cause, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.toml .*{cause}"):
        load_recipe(tmp_path / "bad.toml")


def loaded(text, folder):
    (folder / "p.toml").write_text(text)
    return load_recipe(folder / "p.toml")


def with_edit_of(kernel, version, more=""):
    edit = f"{more}\n[[kernels]]\nname = '{kernel}'\ntiles.distribution = [4]"
    return HEAD.replace("2", str(version)) + edit


@pytest.mark.parametrize(("version", "more"), [(2, ""), (1, "basic_microkernels = false")])
def test_an_edit_of_irees_kernel_costs_no_microkernels(version, more, tmp_path):
    recipe = loaded(with_edit_of("net$async_dispatch_2", version, more), tmp_path)
    assert recipe == Recipe(kernels=recipe.kernels)


@pytest.mark.parametrize("more", ["", "basic_microkernels = true"])
def test_such_an_edit_from_the_first_release_leaves_iree_the_same_layers(more, tmp_path):
    (edit,) = loaded(with_edit_of("net$async_dispatch_2", 1, more), tmp_path).edits
    assert {("rows", "false"), ("groups", "false"), ("winograd", "0")} <= set(edit.options)
    # Models of PyTorch and TFLite had no microkernels then.
    for kernel in ("main$async_dispatch_2", "main_dispatch_2"):
        recipe = loaded(with_edit_of(kernel, 1, more), tmp_path)
        assert not recipe.microkernels and not recipe.edits
    assert not loaded(with_edit_of("net$async_dispatch_2", 1, "target = 'cuda'"), tmp_path).edits


def test_the_option_basic_of_version_1_becomes_the_options_that_it_stood_for(tmp_path):
    edit = "[[edits]]\nstep = 'preprocessing/select-microkernels'\noptions.basic = true"
    (edit,) = loaded(HEAD.replace("2", "1") + edit, tmp_path).edits
    expected = dict.fromkeys(("averages", "groups", "transposed", "padding"), "false")
    assert dict(edit.options) == expected
