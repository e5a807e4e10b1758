"""What the default build does on a GPU beside stock IREE's, counted without one.

python -m tests.benchmarks.gpu_counts [--kernels] [--keep FOLDER] [--arch ARCH] [MODEL ...]
"""

import argparse
import pickle
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from passbench.engine import ModelError, Recipe, close_workers
from tests.benchmarks.gpu_counts.counting import count
from tests.benchmarks.gpu_counts.subjects import SUBJECTS
from tests.benchmarks.gpu_counts.tables import table_of_calls, table_of_kernels
from tests.benchmarks.gpu_counts.threads import SAMPLED_WORKGROUPS

TARGETS = {"sm_80": "cuda", "gfx1100": "hip"}


def say(text):
    print(text, file=sys.stderr, flush=True)


def count_stock(model, recipe, calls, folder, sampled):
    """Empty if it does not compile. The counts are kept in the folder."""
    if model.contents.rewrite:
        say("  Stock IREE cannot read it. A build without microkernels stands in.")
        recipe = replace(recipe, microkernels=False)
    else:
        recipe = replace(recipe, stock=True)
    kept = folder / f"stock-{sampled}.pickle"
    if kept.exists():
        return pickle.loads(kept.read_bytes())
    try:
        counts = count(model, recipe, calls, folder / "stock", sampled)
    except ModelError as error:
        say(f"  Stock IREE has no counts. {error}")
        return {}
    kept.write_bytes(pickle.dumps(counts))
    return counts


def rows_of(name, arguments, folder):
    subject = SUBJECTS[name]
    model = subject.open(folder)
    calls = {function: call for function, (_, call) in subject.calls.items()}
    for arch in arguments.arch or TARGETS:
        say(f"{name} for {arch}")
        recipe = Recipe(TARGETS[arch], arch)
        own_folder = folder / f"{name}-{arch}"
        stock = count_stock(model, recipe, calls, own_folder, arguments.workgroups)
        ours = count(model, recipe, calls, own_folder / "default", arguments.workgroups)
        close_workers()
        for function, (title, _) in subject.calls.items():
            yield title, arch, ours[function], stock.get(function)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"Of {', '.join(SUBJECTS)}")
    parser.add_argument("--arch", action="append", choices=TARGETS)
    parser.add_argument("--kernels", action="store_true", help="List the default build's kernels")
    parser.add_argument("--stock-kernels", action="store_true", help="List those of stock IREE")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="Keep the models, the kernels' code and stock's counts here, and use them again",
    )
    parser.add_argument(
        "--workgroups",
        type=int,
        default=SAMPLED_WORKGROUPS,
        help="Follow at most so many of each launch (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.models if name not in SUBJECTS]:
        parser.error(f"There is no model {unknown[0]}. Choose from: {', '.join(SUBJECTS)}.")
    if arguments.workgroups < 1:
        parser.error("--workgroups must be at least 1.")
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.models or SUBJECTS:
            for title, arch, ours, stock in rows_of(name, arguments, folder):
                rows.append((title, arch, ours, stock))
                if arguments.kernels:
                    print(f"{title}, {arch}\n\n{table_of_kernels(ours)}\n", flush=True)
                if arguments.stock_kernels and stock:
                    print(f"{title}, {arch}, stock\n\n{table_of_kernels(stock)}\n", flush=True)
    print(table_of_calls(rows))


if __name__ == "__main__":
    main()
