import itertools
import re

import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run

TYPES = ("i32", "i64", "f32", "i64", "i32", "i32")
ROUNDS = 5


def converted(name, value, old, new):
    op = {
        ("i32", "i64"): "extsi",
        ("i64", "i32"): "trunci",
        ("f32", "i32"): "fptosi",
        ("f32", "i64"): "fptosi",
    }.get((old, new), "sitofp")
    if old == new:
        return f"{name} = arith.add{new[0]} {value}, %zero_{new} : {new}"
    return f"{name} = arith.{op} {value} : {old} to {new}"


def shuffling(name, order):
    """In each round, a loop moves its numbers to other places, some through another type."""
    places, types = range(len(TYPES)), ", ".join(TYPES)
    lines = [f"%zero_{t} = arith.constant {'0.0' if t == 'f32' else 0} : {t}" for t in TYPES[:3]]
    for n, t in enumerate(TYPES):
        lines.append(f"%at{n} = arith.constant {n} : index")
        lines.append(f"%given{n} = tensor.extract %x[%at{n}] : tensor<7xi32>")
        lines.append(converted(f"%first{n}", f"%given{n}", "i32", t))
    firsts = ", ".join(f"%a{n} = %first{n}" for n in places)
    lines += [
        "%at6 = arith.constant 6 : index",
        "%rounds = tensor.extract %x[%at6] : tensor<7xi32>",
        "%end = arith.index_cast %rounds : i32 to index",
        f"%last:6 = scf.for %k = %at0 to %end step %at1 iter_args({firsts}) -> ({types}) {{",
        *(converted(f"%b{n}", f"%a{m}", TYPES[m], TYPES[n]) for n, m in enumerate(order)),
        f"scf.yield {', '.join(f'%b{n}' for n in places)} : {types}",
        "}",
        *(converted(f"%y{n}", f"%last#{n}", t, "i32") for n, t in enumerate(TYPES)),
        f"%y = tensor.from_elements {', '.join(f'%y{n}' for n in places)} : tensor<6xi32>",
        "return %y : tensor<6xi32>",
    ]
    body = "\n".join(lines)
    return f"func.func @{name}(%x: tensor<7xi32>) -> tensor<6xi32> {{\n{body}\n}}"


ORDERS = {f"order{n}": x for n, x in enumerate(itertools.permutations(range(6))) if n % 97 == 41}


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "loops.mlir").write_text("\n".join(map(shuffling, ORDERS, ORDERS.values())))
    return open_model(path)


def wrong_loops(trace):
    first = np.int32([-3, 5, 7, -11, 13, 17])
    for name, order in ORDERS.items():
        expected = first
        for _ in range(ROUNDS):
            expected = expected[list(order)]
        (actual,) = run(trace, {"arr_0": np.int32([*first, ROUNDS])}, entry=name).values()
        if actual.tolist() != expected.tolist():
            yield name


def mixed_blocks(path):
    blocks = re.findall(r"\^bb\d+\(.*\):", path.read_text())
    return [each for each in blocks if re.search(r": [if]32", each) and ": i64" in each]


def test_a_loop_carries_numbers_of_both_widths(model):
    trace = build(model, Recipe(), until="vm/vm")
    assert list(wrong_loops(trace)) == []
    # Whether IREE goes wrong on such a block differs from compile to compile.
    widening = trace.results[-1]
    assert len(mixed_blocks(widening.before)) >= len(ORDERS)
    assert mixed_blocks(widening.after) == []


def test_a_stock_build_has_its_module_after_a_build_that_differs_only_in_this_step(tmp_path):
    (path := tmp_path / "m.mlir").write_text(
        "func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> { return %x : tensor<3xf32> }"
    )
    for stock in (False, True):
        assert build(open_model(path), Recipe(stock=stock, fast_flags=False)).module
