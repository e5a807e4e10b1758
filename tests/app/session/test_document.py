"""Undo, and the draft that keeps the edits."""

import threading

import pytest

from passbench.app.session.document import Document
from passbench.app.session.paths import draft_path
from passbench.app.session.pending_write import PendingWrite
from passbench.engine import Recipe, open_model
from passbench.engine.storage.state import state_folder
from tests.reference import MLP

STOCK, VULKAN = Recipe(stock=True), Recipe(target="vulkan")


@pytest.fixture(scope="module")
def model():
    return open_model(MLP)


def test_undo_and_redo_walk_the_changes_and_a_new_one_ends_redo(model):
    document, seen = Document(model), []
    document.changed.connect(lambda: seen.append(document.recipe))
    for recipe in (STOCK, STOCK, VULKAN):
        document.change("Test", recipe)
    for step in (document.undo, document.undo, document.undo, document.redo):
        step()
    document.change("Reset", Recipe())
    document.redo()
    assert seen == [STOCK, VULKAN, STOCK, Recipe(), STOCK, Recipe()]
    assert [change.description for change in document.done] == ["Test", "Reset"]


def test_the_next_document_starts_from_the_draft(model):
    document, again = Document(model), Document(model)
    document.change("Stock", STOCK)
    assert document.secure()
    assert again.restore_draft() == "" and again.recipe == STOCK and not again.done


def test_an_unreadable_draft_is_set_aside(model):
    draft_path(MLP).parent.mkdir()
    draft_path(MLP).write_text("edits = [")
    assert "set aside" in Document(model).restore_draft()
    assert draft_path(MLP).with_suffix(".unreadable").read_text() == "edits = ["


def test_a_draft_that_could_not_be_written_is_tried_again(model):
    (obstacle := state_folder() / "drafts").touch()
    document = Document(model)
    document.change("Stock", STOCK)
    assert not document.secure()
    obstacle.unlink()
    assert document.secure() and draft_path(MLP).exists()


def test_a_slow_write_holds_up_no_change_and_does_not_overwrite_a_later_one():
    entered, disk_is_free, written = threading.Event(), threading.Event(), []

    def write(content):
        entered.set()
        disk_is_free.wait()
        written.append(content)

    pending = PendingWrite(write)
    pending.keep("first")
    (slow := threading.Thread(target=pending.flush)).start()
    entered.wait()
    pending.keep("second")
    pending.keep("third")
    disk_is_free.set()
    pending.flush()
    slow.join()
    assert written == ["first", "third"]
