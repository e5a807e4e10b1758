"""Passes that the user writes in Python, as PDL patterns or in the transform dialect."""

import shutil

import pytest

from passbench.engine import (
    Control,
    Edit,
    Recipe,
    UntrustedError,
    build,
    check,
    load_recipe,
    open_model,
    plan,
    save_recipe,
)
from passbench.engine.planner.pass_info import describe_step, library_of
from passbench.engine.trace.results import State
from passbench.resources import EXAMPLE_PASSES
from tests.reference import ONE_OF_EACH_FORMAT, TWO_FUNCTIONS, tool
from tests.traces import result_of

OWN = "added/own"
WALK = "def visit(op):\n    {}\ndef run(module):\n    module.operation.walk(visit)\n"


def with_pass(model, insert, **options):
    after = plan(model, Recipe()).pipeline.phase_of("abi/cse").id + "/start"
    return Recipe(edits=(Edit(OWN, insert=str(insert), after=after, options=(*options.items(),)),))


def own_result(file, **options):
    model = open_model(TWO_FUNCTIONS)
    return result_of(build(model, with_pass(model, file, **options), until=OWN), OWN)


@pytest.mark.parametrize("path", ONE_OF_EACH_FORMAT, ids=lambda path: path.suffix)
def test_the_python_example_works_on_every_format(path):
    model = open_model(path)
    trace = build(model, with_pass(model, EXAMPLE_PASSES / "example.py", label="mine"))
    result = result_of(trace, OWN)
    assert 'example.label = "mine"' in result.after.read_text() and "linalg." in result.printed
    assert check(trace).matches


@pytest.mark.parametrize(
    ("name", "made"),
    [("example_pdl.mlir", "arith.negf"), ("example_transform.mlir", "linalg.generic")],
)
def test_the_other_examples_work_as_users_save_them(name, made, tmp_path):
    file = tmp_path / f"à {name.upper()}"
    file.write_text((EXAMPLE_PASSES / name).read_text(), "utf-8-sig", newline="\r\n")
    model = open_model(ONE_OF_EACH_FORMAT[1])
    trace = build(model, with_pass(model, file))
    result = result_of(trace, OWN)
    assert result.after.read_text().count(made) > result.before.read_text().count(made)
    assert check(trace).matches


def test_its_content_and_that_of_its_neighbours_are_part_of_the_key(tmp_path):
    (file := tmp_path / "own.py").write_text("import words\ndef run(module): print(words.WORD)\n")
    for word in ("one", "two", "one"):
        (tmp_path / "words.py").write_text(f"WORD = {word!r}\n")
        assert own_result(file).printed == f"{word}\n"


def test_keyword_arguments_are_typed_options(tmp_path):
    (file := tmp_path / "own.py").write_text("def run(module, n=1, on=False): print(n + 1, on)\n")
    assert own_result(file, n="41", on="true").printed == "42 True\n"
    assert "n must be a whole number" in own_result(file, n="many").error
    model = open_model(TWO_FUNCTIONS)
    info = describe_step(plan(model, with_pass(model, file)).pipeline.step(OWN), {})
    assert [option.name for option in info.options] == ["n", "on"]


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("own.py", "def run(module):\n    return 1 / 0\n", "own.py:2: ZeroDivisionError"),
        ("own.py", "\n\ndef run(module:\n", "own.py:3: SyntaxError"),
        ("own.py", WALK.format("{}['key']"), "own.py:2: KeyError: 'key'"),
        ("own.py", WALK.format("op.walk(lambda inner: 1 / 0)"), "own.py:2: ZeroDivisionError"),
        ("own.py", WALK.format("pass"), "own.py:4: TypeError: The callback of walk must return"),
        ("own.py", "x = 1\n", "own.py must define a function run"),
        ("own.py", "import os\ndef run(module): os.abort()\n", "The pass crashed (SIGABRT)"),
        ("own.mlir", "\npdl.pattern : benefit(1) { nonsense }\n", "own.mlir:2: "),
    ],
)
def test_an_error_names_its_line(name, text, start, tmp_path):
    (tmp_path / name).write_text(text)
    result = own_result(tmp_path / name)
    assert result.state is State.FAILED and result.error.startswith(start)


def test_what_it_prints_before_a_crash_is_kept(tmp_path):
    source = "import os\ndef run(module):\n    print('last words')\n    os.abort()\n"
    (file := tmp_path / "own.py").write_text(source)
    assert own_result(file).printed == "last words\n"


def test_a_pipeline_file_names_it_from_its_own_folder_and_needs_trust(tmp_path):
    (folder := tmp_path / "first").mkdir()
    file = shutil.copy(EXAMPLE_PASSES / "example.py", folder)
    save_recipe(with_pass(open_model(TWO_FUNCTIONS), file), folder / "p.toml")
    moved = folder.rename(tmp_path / "second")
    with pytest.raises(UntrustedError, match=r"example\.py"):
        load_recipe(moved / "p.toml")
    options = ("--pipeline", moved / "p.toml", "--until", OWN, "-o", tmp_path / "trace")
    said = tool("passbench", "trace", TWO_FUNCTIONS, *options, "--trust")
    assert said.stderr.count("linalg.matmul") == 1


def test_a_package_offers_a_pass_through_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "my_passes.py").write_text(
        'def hello(module, to="all"):\n    "Greet."\n    print(to)\n'
    )
    (info := tmp_path / "my_passes-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-passes\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[passbench.passes]\nsay-hello = my_passes:hello\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert library_of("", Control())["say-hello"].description.startswith("Greet")
    assert own_result("say-hello", to="you").printed == "you\n"
