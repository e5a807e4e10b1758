"""The ops, attributes and types that only compute with tensors.

None of them holds native code, handles an address, calls what the module does not define, or names
a file. Before adding a name, read how IREE lowers it. What is not here needs trust.
"""

import re

# Those of their ops that work on memory take a memref, which no harmless IR has.
_DIALECTS = """
    affine arith builtin cf check chlo complex func iree_encoding iree_linalg_ext iree_tensor_ext
    linalg math ml_program quant scf sdy shape stablehlo tensor tm_tensor torch torch_c tosa ub
    vector vhlo
"""
_OPS = """
    bufferization.alloc_tensor bufferization.materialize_in_destination
    flow.dispatch flow.dispatch.region flow.dispatch.tie_shape flow.dispatch.workgroup.count
    flow.dispatch.workgroup.id flow.dispatch.workgroup.size flow.dispatch.workgroups
    flow.executable flow.executable.export flow.executable_end flow.return flow.tensor.alloca
    flow.tensor.barrier flow.tensor.bitcast flow.tensor.clone flow.tensor.constant
    flow.tensor.dynamic_constant flow.tensor.empty flow.tensor.encode flow.tensor.load
    flow.tensor.reshape flow.tensor.slice flow.tensor.splat flow.tensor.store flow.tensor.tie_shape
    flow.tensor.trace flow.tensor.transfer flow.tensor.update
    hal.buffer_view.assert hal.buffer_view.dim hal.buffer_view.element_type
    hal.buffer_view.encoding_type hal.buffer_view.rank hal.devices.get hal.fence.await
    hal.fence.create hal.fence.join hal.fence.signal hal.tensor.alias hal.tensor.barrier
    hal.tensor.export hal.tensor.import hal.tensor.transients
    util.align util.assume.int util.call util.cmp.eq util.cmp.ne util.func util.global
    util.global.address util.global.load util.global.load.indirect util.global.store
    util.global.store.indirect util.initializer util.list.construct util.list.create util.list.get
    util.list.resize util.list.set util.list.size util.null util.numeric.optional_narrow
    util.optimization_barrier util.range.extents util.range.max util.range.min util.return
    util.scf.unreachable util.sizeof util.status.check_ok util.switch util.unfoldable_constant
    util.unreachable
"""
# They exchange data with the host.
_EXCEPTED_OPS = re.compile(r"(?:stablehlo|vhlo)\.(?:infeed|outfeed|send|recv)(?:_v\d+)?")

# All the attributes and types of these dialects only describe.
_DESCRIBING_DIALECTS = "gpu iree_cpu iree_gpu mhlo spirv"
# Those that hold a pipeline or a path are looked into by `hazards.order_to_the_compiler`.
_ATTRIBUTES_AND_TYPES = """
    flow.parameter.named stream.parameter.named
    hal.buffer hal.buffer_view hal.device hal.device.affinity hal.device.alias hal.device.fallback
    hal.device.optimal hal.device.ordinal hal.device.promise hal.device.select hal.device.target
    hal.device.topology hal.executable.target hal.fence
    iree_codegen.compilation_info iree_codegen.denormal_fp_math iree_codegen.lowering_config
    iree_codegen.root_op iree_codegen.simple_target iree_codegen.translation_info
    iree_codegen.vmvx_pipeline iree_codegen.workgroup_mapping
    rocm.builtin.tuning_module rocm.tensor_ukernel_provider rocm.ukernel_provider
    util.buffer util.byte_pattern util.inline.always util.inline.never util.int.assumption
    util.int.assumption.array util.int.assumption.multi_array util.list
    util.preprocessing_pipeline util.ptr util.uninitialized util.variant
"""
# The names under which ops carry attributes of other dialects than those above.
_ATTRIBUTE_NAMES = """
    hal.device.targets hal.executable.target stream.affinity stream.affinity.default stream.topology
"""

# XLA calls whatever function has been registered under a custom call's name. These are JAX's
# numerical routines, and its hints.
_CUSTOM_CALLS = re.compile(
    r"lapack_[sdcz]\w+|(?:cu|hip)(?:solver|sparse|blas|_lu|_threefry)\w+|(?:dynamic_)?ducc_fft"
    r"|ApproxTopK|Eigh|LuDecomposition|ProductOfElementaryHouseholderReflectors|Qr|TopK"
    r"|LayoutConstraint|Sharding|annotate_device_placement|shape_assertion|xla\.sdy\.\w+"
    r"|mhlo\.(?:erf|tan|topk)|stablehlo\.dynamic_\w+"
)

_WHOLE_DIALECTS = frozenset(_DIALECTS.split())
_SINGLE_OPS = frozenset(_OPS.split())
_WHOLLY_DESCRIBING = _WHOLE_DIALECTS.union(_DESCRIBING_DIALECTS.split())
_SINGLE_DESCRIPTIONS = frozenset(_ATTRIBUTES_AND_TYPES.split())
# As in #hal.executable.object or !stablehlo<token>. The name of an alias has no dot.
_OF_A_DIALECT = re.compile(r"([#!])([A-Za-z_][\w$]*(?:\.[\w$.]+|(?=<)))")
_MEMORY = re.compile(r"\bmemref\s*<")


def is_harmless_op(name: str) -> bool:
    if _EXCEPTED_OPS.fullmatch(name):
        return False
    return name in _SINGLE_OPS or name.partition(".")[0] in _WHOLE_DIALECTS


def is_harmless_attribute_name(name: str) -> bool:
    """For one that starts with a dialect of IREE's, which acts on it, as in `llvm.module_asm`."""
    return name.partition(".")[0] in _WHOLE_DIALECTS or name in _ATTRIBUTE_NAMES.split()


def is_harmless_call(target: str) -> bool:
    """For a custom call of StableHLO's."""
    return bool(_CUSTOM_CALLS.fullmatch(target))


def unlisted_attribute_or_type(text: str) -> str:
    """The first in this MLIR, as it completes the sentence "It has ...". Empty if there is none."""
    for sign, name in dict.fromkeys(_OF_A_DIALECT.findall(text)):
        if name not in _SINGLE_DESCRIPTIONS and name.partition(".")[0] not in _WHOLLY_DESCRIBING:
            return f"the {'attribute' if sign == '#' else 'type'} {sign}{name}"
    return "a memref" if _MEMORY.search(text) else ""
