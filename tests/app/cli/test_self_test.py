"""passbench doctor --self-test."""

import json
import shutil
import subprocess

import pytest

from passbench.engine import Control
from passbench.engine.checks.self_test import self_test
from passbench.engine.targets.devices import Device, Survey
from tests.reference import tool

CPU = Device("local-sync://", "CPU", "cpu")
CRASHING_DRIVER = "__attribute__((constructor)) void start(void) { __builtin_trap(); }"


@pytest.mark.claims
def test_every_device_is_checked_and_timed():
    found = json.loads(tool("passbench", "doctor", "--self-test", "--json").stdout)
    results = found["self_test"]["results"]
    assert found["findings"] and found["self_test"]["passed"]
    drivers = [result["device"]["uri"].partition(":")[0] for result in results]
    assert {"local-task", "local-sync", "vulkan"} <= set(drivers)
    assert all(each["p50_ms"] > 0 and "ONNX Runtime" in each["detail"] for each in results)


def test_a_device_that_fails_does_not_stop_the_next():
    gone = Device("vulkan://99", "Unplugged", "vulkan", "llvmpipe")
    outcomes = self_test(Survey((gone, CPU)), Control())
    first = [next(outcomes) for _ in range(4)]
    outcomes.close()
    assert [each.passed for each in first] == [False, False, False, True]
    assert "vulkan://99 is not available" in first[0].detail


@pytest.mark.claims
@pytest.mark.skipif(not shutil.which("cc"), reason="It needs a C compiler.")
def test_a_driver_that_crashes_costs_only_its_own_devices(tmp_path, monkeypatch):
    (source := tmp_path / "driver.c").write_text(CRASHING_DRIVER)
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "driver.so"], check=True)
    driver = {"library_path": str(tmp_path / "driver.so"), "api_version": "1.3.0"}
    (tmp_path / "icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "icd.json"))
    text = tool("passbench", "doctor", "--self-test", status=1).stdout
    assert "FAILED. The Vulkan driver crashed" in text and "6 of 7 tests passed." in text
