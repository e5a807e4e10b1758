"""PyTorch's operator samples, or whole architectures, against PyTorch, with a table by op.

python -m tests.benchmarks.torch_suites ops|architectures [--dynamic] [--every N] [PATTERN]
"""

import argparse
import re

from tests.models import architectures, torch_ops
from tests.models.batched_suite import print_table
from tests.models.torch_cases import cases_of, write

# With the number of cases in one model.
_SUITES = {"ops": (torch_ops, 16), "architectures": (architectures, 1)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", choices=_SUITES)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--dynamic", action="store_true", help="leave sizes open in the export")
    parser.add_argument("--every", type=int, default=1, help="take one case of so many")
    parser.add_argument("--first", type=int, default=0, help="the place of the first case")
    options = parser.parse_intermixed_args()
    suite, batch = _SUITES[options.suite]
    names = [name for name in suite.operators() if re.search(options.pattern, name)]
    cases = cases_of(suite, names[options.first :: options.every], options.dynamic)
    print_table(cases, write, batch)


if __name__ == "__main__":
    main()
