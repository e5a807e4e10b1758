"""The targets."""

from passbench.engine.targets import cpu, cuda, hip, metal, vulkan
from passbench.engine.targets.target import Target

TARGETS = {
    target.name: target
    for target in (
        cpu.CPU,
        vulkan.VULKAN,
        cuda.CUDA,
        hip.HIP,
        metal.METAL,
    )
}
# Every machine has it. References, and other ways to finish some IR, run on it.
HOST = cpu.CPU
# A second opinion on the host, which no recipe names.
INTERPRETER = cpu.INTERPRETER


def target_of_uri(uri: str) -> Target | None:
    """The first whose driver the device has."""
    driver = uri.partition("://")[0]
    return next((target for target in TARGETS.values() if driver in target.drivers), None)


def target_of_backend(backend: str) -> Target:
    """Any other backend, such as vmvx, runs on the CPU."""
    return next((target for target in TARGETS.values() if target.backend == backend), HOST)


def is_on_cpu(uri: str) -> bool:
    target = target_of_uri(uri)
    return target is not None and target.is_cpu


def misfit_in(cause: str) -> str:
    """The explanation of a driver's error, if it says that the code is for another machine."""
    known = (misfit for target in TARGETS.values() for misfit in target.misfits)
    return next((f"{text} ({error})" for error, text in known if error in cause), "")


def architectures_in(report: str) -> dict[str, str]:
    """The compiler's name for each GPU by its URI, from `iree-run-module --dump_devices`."""
    found = {}
    for section in report.split("# --device=")[1:]:
        target = target_of_uri(uri := section.split()[0])
        if target and target.arch_in_report and (arch := target.arch_in_report(section)):
            found[uri] = arch
    return found
