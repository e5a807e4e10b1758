"""The functions of `jax.numpy`, `lax` and `jax.nn` against JAX's own results, with a table by op.

python -m tests.benchmarks.jax_functions [--dtype TYPE] [--dynamic] [--sample N] [PATTERN]
"""

import argparse
import random
import re

from tests.models.batched_suite import print_table, quick_workers
from tests.models.jax_functions import all_cases, with_dynamic_batch, write


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--dtype", default="float32", choices=("float32", "int32", "complex64"))
    parser.add_argument("--dynamic", action="store_true", help="export the first axis as a symbol")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--batch", type=int, default=16, help="cases in one model")
    options = parser.parse_args()
    cases = [case for case in all_cases(options.dtype) if re.search(options.pattern, case.name)]
    if options.dynamic:
        cases = with_dynamic_batch(cases)
    if options.sample:
        cases = random.Random(0).sample(cases, options.sample)
    with quick_workers("jax"):
        print_table(cases, write, options.batch)


if __name__ == "__main__":
    main()
