"""Tests and benchmarks load the libraries that workers do, so they too turn their telemetry off."""

import os

from passbench.engine.jobs.privacy import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)
