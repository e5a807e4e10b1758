"""What the reader finds in the text of IR: names, regions, long attributes and matches."""

import pytest

from passbench.engine import InputError
from passbench.engine.ir.descriptions import alias_value
from passbench.engine.ir.diff import diff_texts
from passbench.engine.ir.long_attributes import ShortenedLine, long_attributes
from passbench.engine.ir.names import occurrences
from passbench.engine.ir.search import Needle
from passbench.engine.ir.structure import constant_runs, enclosing_region, op_end
from passbench.engine.ir.text import IrText, Position
from passbench.engine.ir.unified import unified

IR = IrText(b"""\
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: f32, %c: i1) -> f32 {
  %1 = scf.if %c -> (f32) {
    %10 = math.exp %x {m = #map} : f32
    scf.yield %10 : f32
  } else {
    %10 = func.call @other(%x) : (f32) -> f32
    scf.yield %10 : f32
  }
  cf.br ^bb1
^bb1:
  return %1 : f32
}
func.func private @other(%x: f32) -> f32 {
  cf.br ^bb1
^bb1:
  return %x : f32
}
""")
ONNX = IrText(b"""\
<
   ir_version: 8
>
g (float[1,4] x) => (float[1,4] y) {
   x2 = Relu (x)
   y = Add (x2, x)
}
""")


def found_at(text, line, name):
    return occurrences(text, Position(line, text.line(line).rindex(name) + 1))


@pytest.mark.parametrize(
    ("text", "line", "name", "definition", "lines"),
    [
        (IR, 3, "%x", 1, [1, 3, 6]),
        (IR, 16, "%x", 13, [13, 16]),
        (IR, 4, "%10", 3, [3, 4]),
        (IR, 6, "%10", 6, [6, 7]),
        (IR, 11, "%1", 2, [2, 11]),
        (IR, 6, "@other", 13, [6, 13]),
        (IR, 3, "#map", 0, [0, 3]),
        (IR, 14, "^bb1", 15, [14, 15]),
        (ONNX, 5, "x2", 4, [4, 5]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_stands_for_one_thing_in_its_scope(text, line, name, definition, lines):
    found = found_at(text, line, name)
    assert (found.name, found.definition.line) == (name, definition)
    assert [place.line for place in found.places] == lines


def test_an_alias_has_its_value_and_an_op_is_no_name():
    assert alias_value(IR, found_at(IR, 3, "#map")) == "affine_map<(d0) -> (d0)>"
    assert found_at(IR, 3, "math") is None


def test_regions():
    assert (op_end(IR, 2), op_end(IR, 3)) == (8, 3)
    assert [enclosing_region(IR, line) for line in (0, 4, 7, 9, 10)] == [None, 2, 5, 1, 1]


def test_only_a_long_run_of_constants_counts():
    lines = [f"%{n} = {'math.exp %a' if n == 2 else 'arith.constant 1'}" for n in range(7)]
    runs = constant_runs(IrText("\n".join(lines).encode()))
    assert runs.nonzero()[0].tolist() == [3, 4, 5, 6]


def test_a_long_attribute_loses_its_middle_unless_it_has_changed():
    line = f"op {{a = #x.y<[{'affine_map<(d0) -> (d0)>, ' * 9}]>, b = 1}} : f32"
    short = ShortenedLine(line, long_attributes(line))
    assert len(short.text) < 70 and short.text.endswith("⋯>, b = 1} : f32")
    assert short.column_at(short.shown_index(line.index("b = "))) == line.index("b = ")
    assert long_attributes(line, spared=[(100, 102)]) == []


def test_a_unified_diff_has_old_lines_above_new_ones():
    before, after = IrText(b"a.a\nb.b\nc.c\nd.d"), IrText(b"a.a\nx.x\nc.c\nd.d\ne.e")
    merged = unified(before, after, diff_texts(before, after))
    assert merged.text.lines() == ["a.a", "b.b", "x.x", "c.c", "d.d", "e.e"]
    assert merged.is_old.nonzero()[0].tolist() == [1]


def test_a_pattern_is_one_only_on_request():
    assert [Needle("SCF.(if|yield)", is_regex).count(IR) for is_regex in (False, True)] == [0, 3]
    needle = Needle(r"^\^bb\d", is_regex=True)
    assert needle.find(IR, Position(11, 0)) == (Position(15, 0), Position(15, 4))
    assert needle.find(IR, Position(11, 0), backward=True)[0] == Position(10, 0)
    assert Needle("b+", is_regex=True).spans_in('"é" bb') == [(4, 6)]


@pytest.mark.parametrize(("pattern", "cause"), [("(", "Not a valid"), ("(a|aa)+$", "too long")])
def test_a_bad_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        Needle(pattern, is_regex=True).count(IrText(b"a" * 80 + b"b"))
