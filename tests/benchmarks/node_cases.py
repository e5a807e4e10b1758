"""ONNX's plain-tensor node cases through `open_model`, `build` and `run`, with a table by op.

python -m tests.benchmarks.node_cases [PATTERN] > table.md
"""

import os
import re
import sys
import tempfile
from collections import Counter, defaultdict

from tests.models.node_cases import VERDICTS, plain_cases, verdicts_on


def main():
    cases = [case for case in plain_cases() if re.search("".join(sys.argv[1:]), case.name)]
    ops, by_op = {case.name: case.op for case in cases}, defaultdict(Counter)
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"PASSBENCH_CACHE_DIR": cache, "PASSBENCH_CACHE_MB": "256"}
        for name, verdict, reason in verdicts_on(cases):
            print(f"{name}: {verdict} {reason[:300]}", file=sys.stderr, flush=True)
            by_op[ops[name]][verdict] += 1
    print(f"| Op | Cases | {' | '.join(VERDICTS)} |\n|---|{'--:|' * (len(VERDICTS) + 1)}")
    for op, counts in [*sorted(by_op.items()), ("All", sum(by_op.values(), Counter()))]:
        print(f"| {op} | {counts.total()} | {' | '.join(str(counts[v] or '') for v in VERDICTS)} |")


if __name__ == "__main__":
    main()
