import re

import pytest

from passbench.engine import InputError
from passbench.engine.model.model import Contents, Entry, TensorSpec
from passbench.engine.model.saved_ir import header_for, with_header

ENTRY = Entry(
    "f", (TensorSpec("x", "float32", ("n", 2)),), (TensorSpec("y", "int32", (), scalar=True),)
)
HEADER = header_for((ENTRY,), "flow/cse")


def test_the_header_gives_back_the_signature_and_the_step():
    contents = with_header(Contents((), "core"), HEADER.encode(), "a.mlir")
    assert (contents.entries, contents.resumes_after) == ((ENTRY,), "flow/cse")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["n", 2]', '["n", 2.5]', "got `float` at `functions[0].inputs[0].shape[1]`"),
        ('"after"', '"behind"', "missing required field `after`"),
        ('"version": 1', '"version": 2', "reads version 1"),
        ("}]}]}", "}]}]", "Expecting"),
    ],
)
def test_a_damaged_header_is_named_with_the_cause(old, new, cause):
    with pytest.raises(InputError, match=rf"a\.mlir, line 1: .*{re.escape(cause)}"):
        with_header(Contents((), "core"), HEADER.replace(old, new).encode(), "a.mlir")
