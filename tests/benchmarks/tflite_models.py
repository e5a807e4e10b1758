"""TFLite's builtin ops and MediaPipe's models against LiteRT, with a table by op and by model.

python -m tests.benchmarks.tflite_models ops|models [PATTERN] > table.md
"""

import argparse
import re
import tempfile
from pathlib import Path

from tests.models import tflite, tflite_ops
from tests.models.batched_suite import print_table, quick_workers


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", choices=("ops", "models"))
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--batch", type=int, default=24, help="ops in one model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, quick_workers("tflite"):
        if options.suite == "ops":
            cases, write, batch = tflite_ops.CASES, tflite_ops.write, options.batch
        else:
            models = sorted(tflite.mediapipe_models(Path(folder)).items())
            cases, write, batch = [tflite.WholeModel(*m) for m in models], tflite.as_it_is, 1
        print_table([c for c in cases if re.search(options.pattern, c.name)], write, batch)


if __name__ == "__main__":
    main()
