from hypothesis import given, settings, strategies as st

from passbench.engine.ir.diff import NO_LINE, changed_words, diff_texts
from passbench.engine.ir.search import Needle
from passbench.engine.ir.shortening import shortened_alike
from passbench.engine.ir.text import IrText, Position

BEFORE = """\
#map = affine_map<(d0) -> (d0)>
func.func @f(%arg0: f32, %arg1: f32) -> f32 {
  %0 = arith.mulf %arg0, %arg1 {map = #map} : f32
  %1 = arith.subf %0, %arg1 : f32
  return %1 : f32
}
"""


def changes(before, after):
    old, new = IrText(before.encode()), IrText(after.encode())
    diff = diff_texts(old, new)
    rows = []
    for row in diff.changed.nonzero()[0]:
        sides = ((old, diff.left[row]), (new, diff.right[row]))
        lines = [text.line(n) if n != NO_LINE else None for text, n in sides]
        if None not in lines:
            spans = changed_words(*lines, diff.rewired.get(row, ()), diff.aliases)
            lines = [[line[a:b] for a, b in s] for line, s in zip(lines, spans, strict=True)]
        rows.append(tuple(lines))
    return rows


def test_renumbering_is_no_change():
    after = BEFORE.replace("%1", "%2").replace("%0", "%1").replace("#map", "#map1")
    after = after.replace("  %1 =", "  %0 = math.exp %arg0 : f32\n  %1 =")
    assert changes(BEFORE, after) == [(None, "  %0 = math.exp %arg0 : f32")]


def test_only_the_changed_word_is_marked():
    assert changes(BEFORE, BEFORE.replace("mulf", "divf")) == [(["mulf"], ["divf"])]


def test_using_another_value_is_a_change():
    after = BEFORE.replace("subf %0, %arg1", "subf %0, %arg0")
    assert changes(BEFORE, after) == [(["%arg1"], ["%arg0"])]


def test_lines_that_do_not_correspond_have_no_marked_words():
    after = BEFORE.replace("arith.subf %0, %arg1 : f32", "tensor.extract %t[] : tensor<f32>")
    assert changes(BEFORE, after)[0] == ([], [])


def test_a_shared_type_does_not_make_lines_correspond():
    type = "!stream.resource<transient>{%c64}"
    assert changed_words(f"stream.yield %1 : {type}", f"ro %a[%c0 for %c64] : {type}") == ([], [])
    assert changes("return %1 : f32", "util.return %1 : f32") == [([], ["util."])]


def test_a_shortened_dispatch_keeps_its_kernels_name():
    kernel = "@g$async_dispatch_12::@g$async_dispatch_12_matmul_like_16x4096x27_f32"
    line = f"stream.cmd.dispatch {kernel} {{"
    (short,) = shortened_alike([(line, [(7, 10), (len(line) - 2, len(line))])], width=60)
    assert "dispatch_12_matmul" in short.text and len(short.text) <= 60


def test_a_line_is_paired_with_the_likest_of_its_kind():
    fill = "%0 = linalg.fill ins(%c : {0}) outs(%e : tensor<{1}x{0}>)\n".format
    after = fill("i8", 3) + fill("i1", 5) + fill("f32", 64).replace("ins", "{fast} ins")
    rows = changes(fill("f32", 64), after)
    assert [old for old, _ in rows] == [None, None, []] and rows[2][1] == ["{fast} "]


def test_a_map_with_a_new_number_is_no_changed_word():
    after = BEFORE.replace("#map", "#map7").replace("mulf", "divf")
    assert changes(BEFORE, after) == [(["mulf"], ["divf"])]


LINES = st.lists(st.sampled_from([*BEFORE.splitlines(), "", "é"]), max_size=30)


@settings(derandomize=True, database=None, deadline=None)
@given(LINES, LINES)
def test_each_line_appears_once_and_in_order(old, new):
    texts = [IrText("".join(f"{line}\n" for line in lines).encode()) for lines in (old, new)]
    diff = diff_texts(*texts)
    assert diff.left[diff.left != NO_LINE].tolist() == list(range(len(old)))
    assert diff.right[diff.right != NO_LINE].tolist() == list(range(len(new)))
    same = zip(diff.left[~diff.changed], diff.right[~diff.changed], strict=True)
    assert all(old[i] == new[j] for i, j in same)
    assert not diff_texts(texts[0], texts[0]).changed.any()


def test_search_counts_columns_in_characters():
    text = IrText("é = Add\né é add".encode())
    assert Needle("ADD").find(text, Position(0, 5))[0] == Position(1, 4)
    assert Needle("add").find(text, Position(1, 4), backward=True)[0] == Position(0, 4)
    assert text.between(Position(0, 4), Position(1, 1)) == "Add\né"


def test_symbols():
    text = IrText(
        b'flow.executable private @k {\nflow.executable.export public @e\n  func.func @"a b"() {\n'
        b"util.initializer {\n  func.call @f()\nutil.func public @main$async(%a: f32)"
    )
    assert [(s.kind, s.name, s.line) for s in text.symbols()] == [
        ("kernel", "k", 0),
        ("function", '"a b"', 2),
        ("initializer", "", 3),
        ("function", "main$async", 5),
    ]
