#!/usr/bin/env bash
# Sets up, then runs the tests on a virtual screen. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
packaging/setup.sh dev
# Where Python may not write bytecode, each of the thousands of workers would compile its source.
.venv/bin/python -m compileall -q app engine resources ui
exec .venv/bin/pytest --numprocesses=2 --dist=worksteal "$@"
