"""How many faults, planted in kernels, the check catches.

python -m tests.benchmarks.planted_faults [--faults N] [FORMAT-PRECISION ...]

What a fault does to the outputs is measured against the build without it, on inputs that the
check never sees. A fault that does not compile or run, or that changes nothing, does not count.
"""

import argparse
import itertools
import random
import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from passbench.engine import Control, Edit, KernelEdit, ModelError, Recipe, check, open_model, run
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.trace.building import attempt, build
from tests.models.fault_models import MODELS, WORDS

NOTABLE, SECONDS = 0.01, 120
WITH_MICROKERNELS = (Edit("preprocessing/select-microkernels", options=(("min-weights", "0"),)),)
OTHER_OPS = {
    "arith.addf": "arith.subf",
    "arith.subf": "arith.addf",
    "arith.mulf": "arith.addf",
    "arith.divf": "arith.mulf",
    "arith.maximumf": "arith.minimumf",
    "arith.minimumf": "arith.maximumf",
    "arith.maxnumf": "arith.minnumf",
    "arith.addi": "arith.subi",
    "arith.subi": "arith.addi",
    "arith.extsi": "arith.extui",
    "arith.maxsi": "arith.minsi",
    "math.erf": "math.tanh",
    "math.tanh": "math.erf",
    "math.exp": "math.exp2",
    "math.rsqrt": "math.sqrt",
    "math.roundeven": "math.floor",
}


def changed_constant(found, chance):
    """From a slip in the second digit to a gross one."""
    if "." not in found[0]:
        return str(int(found[0]) + chance.choice((-1, 1)) * max(1, abs(int(found[0])) // 10))
    value, change = float(found[0]), chance.choice((0.02, 0.05, 0.2, -0.5))
    return f"{value * (1 + change) if value else change:e}"


# By kind: the places in a kernel's source, and what each becomes.
FAULTS = {
    "constant": [
        (r"(?:(?<=arith.constant )|(?<=dense<))-?[\d.]+(?:[eE][-+]\d+)?(?=>? : (?!index))",
         changed_constant),
    ],
    "op": [(rf"\b(?:{'|'.join(OTHER_OPS)})\b", lambda found, _: OTHER_OPS[found[0]])],
    "index": [
        # An operand's axis stands still, a window loses its offset, or an index is off by one.
        (r"(?<=[( ])d\d(?=[^(>]*\)>, affine_map)", lambda found, _: f"{found[0]} floordiv 2"),
        (r"(?<=\d) \+ d\d", lambda found, _: f"{found[0]} floordiv 2"),
        (r"(?<=arith.constant )[1-9]\d*(?= : index)", lambda found, _: str(int(found[0]) - 1)),
        (r"(?<=offsets = \[)[^]]*[1-9][^]]*", lambda found, _: re.sub(r"[1-9]\d*", "0", found[0])),
    ],
}  # fmt: skip


def faults_in(trace, chance):
    """Each place once, with the kinds in turn."""
    by_kind = []
    for kind, rules in FAULTS.items():
        places = [
            (kind, kernel, found, change)
            for kernel in kernels_of(trace)
            for pattern, change in rules
            for found in re.finditer(pattern, kernel.source)
        ]
        chance.shuffle(places)
        by_kind.append(places)
    for kind, kernel, found, change in filter(
        None, itertools.chain(*itertools.zip_longest(*by_kind))
    ):
        new = change(found, chance)
        source = kernel.source[: found.start()] + new + kernel.source[found.end() :]
        yield kind, f"{found[0]} to {new} in {kernel.name}", KernelEdit(kernel.name, source=source)


def unseen_inputs(entry):
    """Written apart from the check's generator. The integers are token ids, and then a mask."""
    chance, inputs = np.random.default_rng(1234), {}
    for position, tensor in enumerate(entry.inputs):
        if "float" in tensor.dtype:
            values = 1.5 * chance.standard_normal(tensor.shape)
        elif tensor.dtype.endswith("int8"):
            values = chance.integers(0, 256, tensor.shape)
        elif position == 0:
            values = chance.integers(0, WORDS, tensor.shape)
        else:
            rows, length = tensor.shape
            values = np.arange(length) < chance.integers(3, length, (rows, 1))
        inputs[tensor.name] = values.astype(tensor.dtype)
    return inputs


def change_between(right, wrong):
    """The largest change of an output, as a share of its largest value."""
    pairs = ((a.astype(float), b.astype(float)) for a, b in zip(right, wrong, strict=True))
    return max(np.nan_to_num(np.abs(a - b), nan=np.inf).max() / np.abs(a).max() for a, b in pairs)


def planted(path, recipe, count):
    """For up to `count` faults: the kind, the size of the change, and whether it was caught."""
    trace = build(open_model(path), recipe)
    verdict = check(trace)
    excess = max((each.excess for case in verdict.cases for each in case.differences), default=0)
    print(f"  Without a fault: {verdict} It uses {excess:.0%} of its tolerance.", flush=True)
    assert verdict.matches, "a false alarm"
    inputs = unseen_inputs(trace.model.entry())
    right, found = run(trace, inputs).values(), []
    for kind, title, edit in faults_in(trace, random.Random(0)):
        if len(found) == count:
            break
        faulty = attempt(
            trace.model, replace(trace.recipe, kernels=(edit,)), Control(timeout=SECONDS)
        )
        try:
            size = change_between(right, run(faulty, inputs, Control(timeout=SECONDS)).values())
        except ModelError:
            continue
        if size:
            caught = bool(check(faulty).fault)
            found.append((kind, size, caught))
            print(f"  {'caught' if caught else 'MISSED'}, {size:.2%}: {title}", flush=True)
    return found


def print_row(title, found):
    notable = [caught for _, size, caught in found if size >= NOTABLE]
    slight = [caught for _, size, caught in found if size < NOTABLE]
    shares = (f"{sum(each)} of {len(each)}" for each in (notable, slight))
    print(f"| {title} | {' | '.join(shares)} |")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--faults", type=int, default=18, help="for each format and precision")
    parser.add_argument("names", nargs="*", metavar="FORMAT-PRECISION")
    options, results = parser.parse_args(), {}
    for (format, precision), (write, networks) in MODELS.items():
        if options.names and f"{format}-{precision}" not in options.names:
            continue
        for network in networks:
            print(f"{format}, {precision}, {network}:", flush=True)
            with_ours = (format, precision, network) == ("ONNX", "f32", "detector")
            recipe = Recipe(edits=WITH_MICROKERNELS if with_ours else ())
            with tempfile.TemporaryDirectory() as folder:
                path = write(Path(folder), network, precision)
                found = planted(path, recipe, options.faults // len(networks))
            results.setdefault((format, precision), []).extend(found)
    print("| Models | Caught, of those that change an output by 1% or more | Of slighter ones |")
    for (format, precision), found in results.items():
        print_row(f"{format}, {precision}", found)
    for wanted in dict.fromkeys(precision for _, precision in results):
        lists = (found for (_, precision), found in results.items() if precision == wanted)
        print_row(f"All, {wanted}", list(itertools.chain(*lists)))
    print(dict(Counter(kind for found in results.values() for kind, _, _ in found)))


if __name__ == "__main__":
    main()
