"""ONNX's plain-tensor node cases through `passbench run`, with a table by op.

python -m tests.benchmarks.node_cases [PATTERN] > table.md
"""

import os
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.models.node_cases import VERDICTS, plain_cases


def judged(case):
    with tempfile.TemporaryDirectory() as folder:
        verdict, detail = case.verdict(Path(folder))
    print(f"{case.name}: {verdict} {detail[-200:]}", file=sys.stderr, flush=True)
    return verdict


def main():
    cases = [case for case in plain_cases() if re.search("".join(sys.argv[1:]), case.name)]
    # In this order, the verdicts so far are a fair sample.
    random.Random(0).shuffle(cases)
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        os.environ |= {"PASSBENCH_CACHE_DIR": cache, "PASSBENCH_CACHE_MB": "8"}
        verdicts = list(pool.map(judged, cases))
    by_op = defaultdict(Counter)
    for case, verdict in zip(cases, verdicts, strict=True):
        by_op[case.op][verdict] += 1
    print(f"| Op | Cases | {' | '.join(VERDICTS)} |\n|---|{'--:|' * (len(VERDICTS) + 1)}")
    for op, counts in [*sorted(by_op.items()), ("All", Counter(verdicts))]:
        print(f"| {op} | {counts.total()} | {' | '.join(str(counts[v] or '') for v in VERDICTS)} |")


if __name__ == "__main__":
    main()
