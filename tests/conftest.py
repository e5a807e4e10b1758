import functools
import os
import sys

import pytest

from passbench.engine.extras import installed, why_not_installable
from passbench.engine.trace.idle_workers import close_workers
from tests.stand_in_cuda import build_stand_in

CONVERTER = "tosa_converter_for_tflite"
# Empty unless this Python cannot have it.
WHY_NO_CONVERTER = "" if installed(CONVERTER) else why_not_installable(CONVERTER)
_SKIPPED = f"It needs {CONVERTER}. {WHY_NO_CONVERTER}"


def pytest_runtest_setup(item):
    if WHY_NO_CONVERTER and "tflite" in item.nodeid:
        pytest.skip(_SKIPPED)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A test of another name is skipped too, if Passbench has told it why it reads no .tflite."""
    report = yield
    if WHY_NO_CONVERTER and report.failed and WHY_NO_CONVERTER in report.longreprtext:
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1], _SKIPPED
    return report


@pytest.fixture(scope="session", autouse=True)
def own_screen(xvfb):
    """Each process has one, since a window on a shared screen would take another's keys."""
    os.environ["QT_QPA_PLATFORM"] = "xcb" if xvfb else "offscreen"


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests share what they compile, and leave the user's own cache alone."""
    os.environ["PASSBENCH_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PASSBENCH_STATE_DIR", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def own_workers():
    yield
    close_workers()


@pytest.fixture(scope="module")
def importable_tests(request):
    """Lets a worker run a function of a test's file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """Call it to go on with a new, empty cache. It returns the folder of the entries."""

    def switch():
        folder = tmp_path_factory.mktemp("cold")
        monkeypatch.setenv("PASSBENCH_CACHE_DIR", str(folder))
        return folder / "entries"

    return switch


@pytest.fixture
def stand_in_cuda(tmp_path_factory, monkeypatch):
    """Call it, with options of `build_stand_in`, to give new processes GPUs that do no work.

    The result's `folder` is what another environment needs on its LD_LIBRARY_PATH.
    """

    def install(**options):
        driver = build_stand_in(tmp_path_factory.mktemp("cuda"), **options)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.folder), prepend=os.pathsep)
        return driver

    return install


@pytest.fixture(scope="session")
def new_lavapipe(tmp_path_factory):
    from tests.software_vulkan import install_lavapipe

    if sys.platform != "linux":
        pytest.skip("The tests fetch Mesa's Vulkan driver only for Linux.")
    return install_lavapipe(tmp_path_factory.mktemp("lavapipe"))


@pytest.fixture
def wide_subgroups(new_lavapipe, monkeypatch):
    """The only Vulkan device is then a software one that reports subgroups of 32, and not 8.

    Mesa runs at most 16 threads together, so an op across a subgroup is wrong on it, and IREE's
    kernels are built without. Test such ops with `subgroups_of_16`.

    A build that names no architecture gets one that suits it, so build inside the test. Warm
    workers are not used again in another environment, and no cache holds a list of devices.
    """
    from tests.software_vulkan import with_wide_subgroups

    for name, value in with_wide_subgroups(new_lavapipe).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def subgroups_of_16(monkeypatch):
    """The system's software Vulkan device then has the widest subgroups that it can really run."""
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", "512")


@pytest.fixture(params=["narrow_subgroups", "wide_subgroups"])
def each_subgroup_size(request):
    """Runs a test on the system's software Vulkan device, and then with `wide_subgroups`."""
    if request.param == "wide_subgroups":
        request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def resnet18(tmp_path_factory):
    from tests.models import resnet

    return resnet.export_onnx(tmp_path_factory.mktemp("resnet") / "resnet18.onnx")


@pytest.fixture(scope="session")
def minilm():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


@pytest.fixture
def far(tmp_path_factory, monkeypatch):
    """A machine with a Python, that is reached over SSH."""
    from tests.far_machine import FarMachine

    machine = FarMachine(tmp_path_factory.mktemp("far"), sys.executable)
    monkeypatch.setenv("PATH", str(machine.programs), prepend=os.pathsep)
    yield machine
    close_workers()
    machine.close()


@pytest.fixture
def user(qtbot):
    from tests.driver import User

    user = User(qtbot)
    yield user
    user.window.close()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Call it with a version of IREE, for the folder of an environment that has it."""
    from tests.releases import install_release

    return functools.cache(
        lambda version: install_release(version, tmp_path_factory.mktemp("iree"))
    )


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """Its weights are in bf16, and its table of embeddings is also its last layer."""
    from tests.models import hub

    folder = tmp_path_factory.mktemp("hub") / "petit lama é"
    return hub.language_model("llama", folder, dtype="bfloat16", tie_word_embeddings=True)
