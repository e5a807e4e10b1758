"""Another machine, through OpenSSH's real client and server."""

import json
import subprocess
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from passbench.engine import (
    Cancelled,
    Control,
    InputError,
    MachineError,
    Recipe,
    build,
    check,
    open_model,
    plan,
    run,
    tune,
)
from passbench.engine.blame.blame import blame
from passbench.engine.machines.registry import find_device, machine_named
from passbench.engine.machines.remote.kits import Kit
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from passbench.engine.measuring.samples import Round
from passbench.engine.pipeline.flags import recipe_for
from passbench.engine.tuning.progress import Trying
from tests.far_machine import new_key, write_program
from tests.models import with_abs
from tests.reference import CNN, FILES, MLP, floats, tool
from tests.stand_in_cuda import build_stand_in


def built_for(far, file, recipe=None):
    recipe = recipe or Recipe()
    device = find_device(f"{recipe.target} on {far.name}")
    return build(open_model(file), recipe_for(device, recipe)), device.uri


def wait_until_idle(far):
    assert not psutil.wait_procs(far.processes(), 20)[1]
    assert not list(far.files.glob("scratch-*"))


@pytest.mark.claims
def test_the_commands_from_the_first_visit_to_the_removal(far):
    listed = tool("passbench", "devices", "--machine", far.name, "--json")
    assert str(far.files) in listed.stderr
    cpu = json.loads(listed.stdout)["devices"][0]
    assert cpu["title"] == f"CPU of 127.0.0.1:{far.port}" and cpu["arch"] and cpu["threads"]

    checked = tool("passbench", "check", CNN, "--machine", far.name)
    assert f"Matches ONNX Runtime. It ran on {far.name}." in checked.stdout
    assert "puts IREE's runtime" not in checked.stderr
    options = ("--seconds", "0.3", "--against", "cpu", "--json")
    timed = json.loads(tool("passbench", "bench", CNN, "--machine", far.name, *options).stdout)
    assert [timed["name"], timed["against"][0]["name"]] == [cpu["title"], "CPU"]
    assert any(each["ms"] > 0 for each in timed["kernels"])
    why = json.loads(
        tool("passbench", "kernels", MLP, "--machine", far.name, "--why", "--json").stdout
    )
    assert why["roof"]["gflops"] > 0
    wait_until_idle(far)

    tool("passbench", "devices", "--machine", far.name, "--remove")
    assert [path.name for path in far.home.rglob("*")] == [".cache"]


@pytest.mark.parametrize(
    "address",
    [
        "ssh://-oProxyCommand=x",
        "ssh://a;b",
        "ssh://$(x)",
        "ssh://-l@a",
        "ssh://a:99999",
        "a",
        "ssh://a\n",
    ],
)
def test_an_address_is_never_an_option_or_a_command(address):
    with pytest.raises(InputError, match="not the address of a machine"):
        machine_named(address)


def test_an_unknown_host_and_a_wrong_key_are_refused(far):
    known = far.folder / "known_hosts"
    key = known.read_text()
    known.write_text("")
    with pytest.raises(MachineError, match=r"Host key verification failed.*Run `ssh -l"):
        machine_named(far.name).survey()
    assert not known.read_text()
    known.write_text(key)
    new_key(far.folder / "other")
    (far.folder / "other.pub").replace(far.folder / "user.pub")
    with pytest.raises(MachineError, match=r"Permission denied.*asks for no password"):
        machine_named(far.name).survey()
    assert not far.files.exists()


def test_a_system_that_the_runtime_is_not_for(far):
    write_program(far.folder / "far" / "uname", '[ "$1" = -m ] && echo armv7l || echo Linux')
    with pytest.raises(MachineError, match=r"is Linux on armv7l.*needs Linux on x86-64 or AArch64"):
        machine_named(far.name).survey()


@pytest.mark.claims
@pytest.mark.parametrize("mishap", ["cut", "kill"])
def test_a_measurement_that_ends_badly_leaves_nothing_running(far, mishap):
    trace, device = built_for(far, MLP)

    def strike(event):
        if isinstance(event, Round) and mishap == "cut":
            far.cut()
        elif isinstance(event, Round):
            max(far.processes(), key=lambda each: len(each.parents())).kill()

    contender = Workload.of(trace, None, print).compiled("Far", trace, device)
    said = "The link to .* is lost" if mishap == "cut" else r"was killed.*\(SIGKILL\)"
    with pytest.raises(MachineError, match=said):
        measure([contender], 60, Control(strike))
    wait_until_idle(far)
    assert check(trace, device=device).matches


@pytest.mark.claims
def test_a_call_that_never_ends_is_stopped_there_too(far, tmp_path):
    (tmp_path / "for ever.mlir").write_text("""
func.func @main(%x: i32) -> i32 {
  %0 = scf.while (%i = %x) : (i32) -> i32 {
    %kept = util.optimization_barrier %i : i32
    %again = arith.cmpi eq, %kept, %x : i32
    scf.condition(%again) %kept : i32
  } do {
  ^bb0(%i: i32):
    scf.yield %i : i32
  }
  return %0 : i32
}""")
    trace, device = built_for(far, tmp_path / "for ever.mlir")
    control = Control()

    def cancel_once_it_spins():
        while not any(each.cpu_times().user > 2 for each in far.processes()):
            time.sleep(0.1)
        control.cancel()

    wait_until_idle(far)
    threading.Thread(target=cancel_once_it_spins, daemon=True).start()
    with pytest.raises(Cancelled):
        run(trace, None, control, device=device)
    wait_until_idle(far)


@pytest.mark.claims
def test_a_lost_link_is_no_fault_of_the_model(far, tmp_path):
    model = open_model(with_abs.onnx(tmp_path))
    edits = plan(model, Recipe()).insert(str(FILES / "abs_to_ceil.py"), "abi/inline")
    trace, device = built_for(far, model.path, Recipe(edits=edits))
    wrong = check(trace, device=device)
    assert blame(wrong).op == "Abs"
    far.is_up = False
    assert str(check(trace, device=device)).startswith("Not checked. Cannot reach")
    with pytest.raises(MachineError):
        blame(wrong)


@pytest.mark.claims
def test_a_full_disk_is_named_and_leaves_no_half_file(far, resnet18):
    far.log_in(before="trap '' XFSZ; ulimit -f 1000")
    with pytest.raises(MachineError, match=r"Cannot put the runtime on .*(too large|Wrote only)"):
        machine_named(far.name).survey()
    assert not list(far.files.iterdir())
    far.log_in()
    trace, device = built_for(far, resnet18)
    far.log_in(before="trap '' XFSZ; ulimit -f 1000")
    with pytest.raises(MachineError, match=r"On 127.*File too large"):
        run(trace, device=device)
    wait_until_idle(far)
    assert not list((far.files / "files").iterdir())


@pytest.mark.claims
def test_weights_travel_once(far, resnet18):
    trace, device = built_for(far, resnet18)
    size = trace.module.stat().st_size
    inputs = {trace.model.entries[0].inputs[0].name: floats(1, 3, 224, 224)}
    far.sent = 0
    (first,) = run(trace, inputs, device=device).values()
    assert far.sent > 0.9 * size
    flags = ("--iree-llvmcpu-debug-symbols=false",)
    edited = build(trace.model, replace(trace.recipe, flags=flags))
    assert edited.module.stat().st_size != size
    far.sent = 0
    (second,) = run(edited, inputs, device=device).values()
    assert far.sent < 0.05 * size
    np.testing.assert_array_equal(first, second)


@pytest.mark.claims
def test_the_self_test_and_a_language_model_there(far, llama):
    tested = json.loads(
        tool("passbench", "doctor", "--self-test", "--machine", far.name, "--json").stdout
    )
    devices = {each["device"]["uri"].partition(":")[0] for each in tested["self_test"]["results"]}
    assert tested["self_test"]["passed"] and devices == {"local-task", "local-sync", "vulkan"}
    assert all(far.name in each["detail"] for each in tested["self_test"]["results"])
    asked = ("generate", llama, "--prompt", "a b c", "--tokens", "6", "--temperature", "0")
    assert (
        tool("passbench", *asked, "--machine", far.name).stdout == tool("passbench", *asked).stdout
    )


@pytest.mark.claims
def test_an_aarch64_machine_with_no_python(far):
    trial = ["unshare", "-Urm", "mount", "-t", "binfmt_misc", "none", "/proc/sys/fs/binfmt_misc"]
    if subprocess.run(trial, check=False).returncode:
        pytest.skip("It needs a user namespace with its own binfmt_misc, from Linux 6.7 on.")
    write_program(far.folder / "far" / "python3", "exit 127")
    far.become_aarch64(Kit("aarch64").system_root(print))
    trace, device = built_for(far, CNN)
    assert trace.recipe.arch.startswith("aarch64+dotprod")
    assert check(trace, device=device).matches


@pytest.mark.claims
def test_a_gpu_there_sets_the_architecture_and_gets_the_launches(far, tmp_path):
    driver = build_stand_in(tmp_path)
    far.log_in(before=f"export LD_LIBRARY_PATH={driver.folder}")
    trace, device = built_for(far, MLP, Recipe("cuda"))
    assert trace.recipe.arch.startswith("sm_") and device.startswith("cuda://")
    assert not check(trace, device=device).matches and driver.take_launches()


@pytest.mark.claims
def test_tune_ends_with_the_link(far):
    trace, device = built_for(far, MLP)

    def unplug(event):
        if isinstance(event, Trying):
            far.is_up = False
            far.cut()

    with pytest.raises(MachineError):
        tune(trace.model, trace.recipe, 120, None, Control(unplug), device=device)
