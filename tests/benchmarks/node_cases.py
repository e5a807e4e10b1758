"""ONNX's plain-tensor node cases through `open_model`, `build` and `run`, with a table by op.

python -m tests.benchmarks.node_cases [PATTERN] > table.md
"""

import os
import re
import sys
import tempfile

from tests.models.batched_suite import print_counts, quick_workers
from tests.models.node_cases import VERDICTS, plain_cases, verdicts_on


def main():
    cases = [case for case in plain_cases() if re.search("".join(sys.argv[1:]), case.name)]
    ops = {case.name: case.op for case in cases}
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"PASSBENCH_CACHE_DIR": cache, "PASSBENCH_CACHE_MB": "256"}
        with quick_workers("onnx"):
            print_counts(verdicts_on(cases), ops.get, VERDICTS)


if __name__ == "__main__":
    main()
