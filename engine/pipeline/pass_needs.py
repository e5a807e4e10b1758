"""What a pass needs of its input. The compiler's own error seldom says, and a crash never does."""

import re

_IN_A_KERNEL = (
    "It needs a kernel{}, as IREE's earlier passes of code generation leave it. Open a kernel's "
    "passes, and add it there."
)
# The first pattern that matches a pass's name counts.
_NEEDS = (
    (
        r"(iree-(preprocessing-|transform-dialect-)?)?(transform-)?interpreter",
        "It needs a script in the transform dialect. Add the script's file as a step instead.",
    ),
    (
        r".*-(apply-pdl-patterns|debug-patch-func-ops|preload-library|parameter-archive)",
        "It needs the path of a file among its options.",
    ),
    (r"iree-util-dump-module", "It needs the path of a file among its options."),
    (r"iree-hal-.*-target-executable.*", "It needs a backend's name as its option `target`."),
    (r"affine-super-vectorize", "It needs a size as its option `virtual-vector-size`."),
    (r"vhlo-to-version", "It needs a version of StableHLO as its option `target`."),
    (r"iree-llvmcpu-.*|iree-convert-to-llvm", _IN_A_KERNEL.format(" for a CPU")),
    (r"iree-llvmgpu-.*", _IN_A_KERNEL.format(" for CUDA or HIP")),
    (r"iree-convert-to-nvvm", _IN_A_KERNEL.format(" for CUDA")),
    (r"iree-(rocdl|rocm|amdgpu)-.*|iree-convert-to-rocdl", _IN_A_KERNEL.format(" for HIP")),
    (r"(iree-)?spirv-.*|.*-to-spirv", _IN_A_KERNEL.format(" for Vulkan or Metal")),
    (r"iree-vmvx-.*", "It needs a kernel for IREE's VMVX backend, which is no target here."),
    (r"(iree-(codegen-)?)?gpu-.*|iree-codegen-.*-gpu(-.*)?", _IN_A_KERNEL.format(" for a GPU")),
    (r"iree-(codegen|pcf)-.*", _IN_A_KERNEL.format("")),
    (
        r"one-shot-bufferize|(ownership-based-)?buffer.*",
        "It needs ops that MLIR can bufferize, which those of IREE's own dialects are not.",
    ),
    (r"iree-(tensor-ext|util|linalg-ext)-test-.*", "It needs IR that was written to test it."),
    (r"iree-(abi|tflite)-.*", "It needs entry points that no pass has wrapped yet."),
    (
        r"iree-flow-export-benchmark-funcs-pass",
        "It needs entry points that take no fences, as with --iree-execution-model=async-internal.",
    ),
    (
        r"iree-(global-opt|dispatch-creation|preprocessing)-.*",
        "It needs Linalg on tensors, as it is from the input phase to Flow.",
    ),
    (r"iree-input-conversion-.*", "It needs IR on tensors, as in the input phase."),
    (r"iree-util-verify-structured-.*", "It needs functions without branches between blocks."),
    (r"memref-emulate-wide-int", "It needs integers that only the ops of core MLIR use."),
    (r"iree-flow-.*", "It needs IR as the passes before it in the Flow phase leave it."),
    (r"iree-stream-.*", "It needs IR as the passes before it in the Stream phase leave it."),
    (
        r"iree-hal-(inline|loader)-(conversion|executables|.*-executables|.*-ordinals)",
        "It needs IR from the Stream phase, with an inline execution model.",
    ),
    (r"iree-hal-.*", "It needs IR as the passes before it in the HAL phase leave it."),
    (r"iree-vm-.*|.*-vm-to-emitc", "It needs IR as the passes before it in the VM phase leave it."),
    (r"torch-.*object-graph", "It needs a TorchScript module, which no front end here gives."),
    (r"(convert-)?torch-.*", "It needs a module in the Torch dialect, as in the input phase."),
    (r"(iree-)?tosa-.*", "It needs a module of TOSA ops, as in the input phase."),
    (
        r"(iree-)?(stablehlo|chlo|vhlo)-.*|convert-shape-to-std",
        "It needs a module of StableHLO ops, as in the input phase.",
    ),
)


def need_of(name: str) -> str:
    """A sentence or two, or nothing if it is not known."""
    return next((need for pattern, need in _NEEDS if re.fullmatch(pattern, name)), "")
