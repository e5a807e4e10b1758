"""Gestures on a small pipeline, checked against the same gestures on plain lists."""

from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from passbench.engine import Edit, InputError, Recipe, load_recipe, save_recipe
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.steps import Phase, Pipeline, Step, start_of, with_ids


def phase(id, *steps, read_only=False):
    steps = [Step("", step) if isinstance(step, str) else step for step in steps]
    return Phase(id, id, with_ids(id, steps), read_only)


LOOP = Step("", "loop", body=(Step("", "x"), Step("", "y")))
BASE = EditedPipeline(
    Pipeline(
        (
            phase("import", Step("", "read", locked="It comes first.")),
            phase("p", "a", "b", "a", Step("", "c", (("depth", "1"),))),
            phase("q", "d", LOOP),
            phase("hal", Step("", "hal", locked="Read-only."), read_only=True),
        ),
        (),
    )
)


def lists_of(edited):
    lists = {p.id: [step.id for step in p.steps] for p in edited.pipeline.phases}
    loops = (step for step in edited.pipeline.walk() if step.body is not None)
    return lists | {loop.id: [step.id for step in loop.body] for loop in loops}


def put(lists, id, after):
    for ids in lists.values():
        if id in ids:
            ids.remove(id)
    for container, ids in lists.items():
        if after == start_of(container):
            ids.insert(0, id)
        elif after in ids:
            ids.insert(ids.index(after) + 1, id)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_gestures_give_what_plain_lists_give_and_survive_the_file(tmp_path_factory, data):
    edited, disabled = BASE, set()
    for _ in range(data.draw(st.integers(1, 10))):
        lists = lists_of(edited)
        ids = [step.id for step in edited.pipeline.walk() if not step.locked]
        id = data.draw(st.sampled_from(ids))
        step = edited.pipeline.step(id)
        after = data.draw(st.sampled_from([*ids, "p/start", "q/start", "q/loop/start"]))
        gesture = data.draw(st.sampled_from(["move", "insert", "repeat", "disable", "reset"]))
        if gesture == "move" and id != after and not edited.objection([id], after):
            edits = edited.move([id], after)
            put(lists, id, after)
        elif gesture == "insert":
            edits = edited.insert("new", after)
            put(lists, edited.next_id("new"), after)
        elif gesture == "repeat" and step.body is None:
            edits = edited.repeat(id)
            put(lists, edited.next_id(step.name), id)
        elif gesture == "reset":
            edits = edited.reset([id])
            disabled.discard(id)
            others = {key: [each for each in value if each != id] for key, value in lists.items()}
            lists = lists_of(replace(edited, edits=edits))
            assert {k: [each for each in v if each != id] for k, v in lists.items()} == others
            assert id not in [edit.step for edit in edits]
        else:
            edits = edited.set_enabled([id], False)
            disabled.add(id)
        edited = replace(edited, edits=edits)
        assert lists_of(edited) == lists
        assert {step.id for step in edited.pipeline.walk() if not step.enabled} == disabled
        assert not edited.orphans
    path = tmp_path_factory.getbasetemp() / "gestures.toml"
    save_recipe(Recipe(edits=edited.edits), path)
    assert load_recipe(path, trust=True).edits == edited.edits


def test_undoing_a_change_by_hand_leaves_no_edit():
    moved = replace(BASE, edits=BASE.move(["p/b"], "q/d"))
    assert moved.edits == (Edit("p/b", after="q/d"),)
    assert moved.move(["p/b"], "p/a") == ()
    changed = replace(BASE, edits=BASE.set_options("p/c", (("depth", "2"),)))
    assert changed.pipeline.step("p/c").options == (("depth", "2"),)
    assert changed.set_options("p/c", (("depth", "1"),)) == ()


def test_several_steps_move_together():
    assert lists_of(replace(BASE, edits=BASE.move(["p/a", "p/c"], "q/d")))["q"] == [
        *("q/d", "p/a", "p/c", "q/loop")
    ]


def test_resetting_a_repeated_loop_keeps_what_was_moved_into_it():
    edited = replace(BASE, edits=BASE.repeat("q/loop"))
    edited = replace(edited, edits=edited.move(["p/b"], "added/loop/x"))
    assert lists_of(edited)["added/loop"] == ["added/loop/x", "p/b", "added/loop/y"]
    assert edited.reset(["added/loop"]) == (Edit("p/b", after="q/loop"),)


def test_edits_of_steps_that_have_gone_outlast_other_edits():
    orphans = (Edit("p/gone", enabled=False), Edit("p/b", after="q/gone"))
    edited = replace(BASE, edits=orphans)
    assert (edited.orphans, edited.pipeline) == (orphans, BASE.pipeline)
    assert set(orphans) < set(edited.set_enabled(["p/a"], False))


@pytest.mark.parametrize(
    ("gesture", "message"),
    [
        (lambda: BASE.set_enabled(["hal/hal"], False), "cannot be edited"),
        (lambda: BASE.move(["p/a"], "hal/start"), "read-only"),
        (lambda: BASE.insert("cse", "import/start"), "before the model is read"),
        (lambda: BASE.move(["q/loop"], "q/loop/x"), "inside another"),
        (lambda: BASE.set_enabled(["b"], False), "Did you mean p/b"),
        (lambda: BASE.set_options("p/c", (("depth", "1},other{"),)), "unbalanced"),
    ],
)
def test_impossible_gestures_say_why(gesture, message):
    with pytest.raises(InputError, match=message):
        gesture()
