"""What IREE's runtime counts for a call on the CPU.

With worker threads, a call's buffers come from a pool, which the allocator's statistics leave out.
The pool's own are in each memory event of a profile.
"""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from passbench.engine.machines.tool_arguments import benchmark_flags
from tests.reference import tool


def allocator_peak_of(task):
    """On the calling thread. It counts the inputs too, and weights that are not just mapped."""
    with tempfile.TemporaryDirectory() as folder:
        flags = benchmark_flags(replace(task, device="local-sync"), Path(folder))
        printed = tool("iree-run-module", *flags, "--print_statistics").stderr
    return int(re.search(r"DEVICE_LOCAL: *(\d+)B peak", printed)[1])


def peak_of(task):
    """The most bytes that the pool had reserved, beyond those from before the call."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        flags = benchmark_flags(task, Path(folder))
        events = ("--device_profiling_mode=memory-events", f"--device_profiling_output={profile}")
        tool("iree-run-module", *flags, *events)
        lines = tool("iree-profile", "memory", "--format=jsonl", profile).stdout.splitlines()
    reserves = [e for e in map(json.loads, lines) if e.get("event_type") == "pool_reserve"]
    before = reserves[0]["pool_bytes_reserved"] - reserves[0]["length"]
    return max(event["pool_bytes_reserved"] for event in reserves) - before
