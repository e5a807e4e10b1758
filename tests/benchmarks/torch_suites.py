"""PyTorch's operator samples, or whole architectures, against PyTorch, with a table by op.

python -m tests.benchmarks.torch_suites ops|architectures [--dynamic] [--every N] [PATTERN]
python -m tests.benchmarks.torch_suites ops --onnx [--every N] [PATTERN]
"""

import argparse
import re

from tests.models import architectures, torch_onnx, torch_ops
from tests.models.batched_suite import VERDICTS, print_counts, print_table, quick_workers
from tests.models.torch_cases import cases_of, write

# With the number of cases in one model.
_SUITES = {"ops": (torch_ops, 16), "architectures": (architectures, 1)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", choices=_SUITES)
    parser.add_argument("pattern", nargs="?", default="")
    export = parser.add_mutually_exclusive_group()
    export.add_argument("--dynamic", action="store_true", help="leave sizes open in the export")
    export.add_argument("--onnx", action="store_true", help="go through torch.onnx.export")
    parser.add_argument("--every", type=int, default=1, help="take one case of so many")
    parser.add_argument("--first", type=int, default=0, help="the place of the first case")
    options = parser.parse_intermixed_args()
    if options.onnx and options.suite != "ops":
        parser.error("--onnx is only for ops.")
    suite, batch = _SUITES[options.suite]
    names = [name for name in suite.operators() if re.search(options.pattern, name)]
    names = names[options.first :: options.every]
    with quick_workers("onnx" if options.onnx else "torch"):
        if options.onnx:
            print_counts(torch_onnx.verdicts_on(names), str, (*VERDICTS, *torch_onnx.APART))
        else:
            print_table(cases_of(suite, names, options.dynamic), write, batch)


if __name__ == "__main__":
    main()
