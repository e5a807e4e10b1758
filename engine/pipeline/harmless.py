"""The compiler's flags, passes and pass options that only steer compilation.

None of them names a program or a file, or writes one of its own accord. Before adding a name, read
what it does in IREE's source. What is not here needs trust.
"""

_FLAGS = """
    iree-codegen-add-tuner-attributes iree-codegen-block-dynamic-dimensions-of-contractions
    iree-codegen-emit-pipeline-constraints iree-codegen-enable-default-tuning-specs
    iree-codegen-experimental-verify-pipeline-constraints
    iree-codegen-linalg-max-constant-fold-elements iree-codegen-llvm-verbose-debug-info
    iree-codegen-llvmgpu-enable-outer-reduction-tile-and-fuse
    iree-codegen-llvmgpu-igemm-pad-convolution iree-codegen-llvmgpu-matmul-c-matrix-threshold
    iree-codegen-llvmgpu-test-tile-and-fuse-vectorize iree-codegen-llvmgpu-use-direct-convolution
    iree-codegen-llvmgpu-use-igemm iree-codegen-llvmgpu-use-reduction-vector-distribution
    iree-codegen-llvmgpu-use-tile-and-fuse-convolution iree-codegen-llvmgpu-use-tile-and-fuse-matmul
    iree-codegen-llvmgpu-use-vector-distribution iree-codegen-llvmgpu-vectorize-pipeline
    iree-codegen-mmt4d-use-intrinsics iree-codegen-reorder-workgroups-strategy
    iree-codegen-test-notify-transform-strategy-application iree-config-add-tuner-attributes
    iree-consteval-jit-debug iree-consteval-jit-target-device iree-cuda-target
    iree-cuda-target-features iree-dispatch-creation-block-matmul-producer-fusion
    iree-dispatch-creation-data-tiling iree-dispatch-creation-element-wise-fuse-multi-reduction
    iree-dispatch-creation-enable-aggressive-fusion
    iree-dispatch-creation-enable-aggressive-reshape-movement
    iree-dispatch-creation-enable-early-trunc-fusion
    iree-dispatch-creation-enable-fuse-horizontal-contractions
    iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops
    iree-dispatch-creation-enable-fuse-padding-into-linalg-producer-ops
    iree-dispatch-creation-enable-split-reduction
    iree-dispatch-creation-experimental-multi-use-encoding-fusion
    iree-dispatch-creation-experimental-set-data-tiling-ops iree-dispatch-creation-fuse-multi-use
    iree-dispatch-creation-opt-level iree-dispatch-creation-propagate-collapse-across-expands
    iree-dispatch-creation-set-encoding-strategy iree-dispatch-creation-split-argmax-threshold
    iree-dispatch-creation-split-argmax-tile-size iree-dispatch-creation-split-matmul-reduction
    iree-dispatch-creation-split-reduction-low-parallelism
    iree-dispatch-creation-topk-split-reduction iree-execution-model iree-experimental-vscale-value
    iree-flow-break-dispatch iree-flow-enable-pad-handling
    iree-flow-experimental-replicate-globals-per-affinity iree-flow-export-benchmark-funcs
    iree-flow-inline-constants-max-byte-length iree-flow-trace-dispatch
    iree-flow-trace-dispatch-tensors iree-flow-zero-fill-empty-tensors iree-global-opt-data-tiling
    iree-global-opt-demote-contraction-inputs-operations
    iree-global-opt-demote-contraction-inputs-type iree-global-opt-enable-attention-v-transpose
    iree-global-opt-enable-early-materialization iree-global-opt-enable-qdq-to-integer-math
    iree-global-opt-enable-quantized-matmul-reassociation
    iree-global-opt-enable-sink-transpose-through-pad
    iree-global-opt-enable-sub-byte-quantized-storage
    iree-global-opt-enable-warn-on-uninitialized-values
    iree-global-opt-experimental-enable-edge-reshape-propagation
    iree-global-opt-propagate-transposes iree-global-opt-propagate-transposes-through-conv
    iree-global-opt-set-encoding-strategy iree-global-opt-use-im2col-for-convs
    iree-global-optimization-opt-level iree-gpu-test-target iree-hal-benchmark-dispatch-repeat-count
    iree-hal-default-device iree-hal-executable-debug-level iree-hal-external-resources-mappable
    iree-hal-force-indirect-command-buffers iree-hal-indirect-command-buffers
    iree-hal-instrument-dispatches iree-hal-link-executables iree-hal-list-target-backends
    iree-hal-local-host-device-backends iree-hal-local-target-device-backends iree-hal-memoization
    iree-hal-target-backends iree-hal-target-device iree-input-demote-f32-to-f16
    iree-input-demote-f64-to-f32 iree-input-demote-i64-to-i32 iree-input-promote-bf16-to-f32
    iree-input-promote-f16-to-f32 iree-input-type iree-linalgext-attention-softmax-max
    iree-list-plugins iree-llvmcpu-check-linalg-vectorization iree-llvmcpu-debug-symbols
    iree-llvmcpu-disable-arm-sme-tiling iree-llvmcpu-disable-distribution
    iree-llvmcpu-disable-vector-peeling iree-llvmcpu-distribution-size
    iree-llvmcpu-enable-inner-tiled iree-llvmcpu-enable-llvm-ukernels
    iree-llvmcpu-enable-scalable-vectorization iree-llvmcpu-enable-ukernels
    iree-llvmcpu-enable-vector-contract-custom-kernels
    iree-llvmcpu-experimental-vectorize-to-transfer-gather iree-llvmcpu-fail-on-large-vector
    iree-llvmcpu-fail-on-out-of-bounds-stack-allocation iree-llvmcpu-force-arm-streaming
    iree-llvmcpu-instrument-memory-accesses iree-llvmcpu-link-embedded iree-llvmcpu-link-static
    iree-llvmcpu-link-ukernel-bitcode iree-llvmcpu-list-targets iree-llvmcpu-loop-interleaving
    iree-llvmcpu-loop-unrolling iree-llvmcpu-loop-vectorization iree-llvmcpu-matmul-tile-bytes
    iree-llvmcpu-matmul-tile-undercount-whole-matrix
    iree-llvmcpu-max-allowed-number-of-native-vectors iree-llvmcpu-mlir-opt-level
    iree-llvmcpu-number-of-threads iree-llvmcpu-reassociate-fp-reductions
    iree-llvmcpu-riscv-aggressive-distribution iree-llvmcpu-sanitize
    iree-llvmcpu-skip-intermediate-roundings iree-llvmcpu-slp-vectorization
    iree-llvmcpu-stack-allocation-assumed-vscale iree-llvmcpu-stack-allocation-limit
    iree-llvmcpu-target-abi iree-llvmcpu-target-cpu iree-llvmcpu-target-cpu-features
    iree-llvmcpu-target-data-layout iree-llvmcpu-target-float-abi iree-llvmcpu-target-triple
    iree-llvmcpu-target-vector-width-in-bytes iree-llvmcpu-use-decompose-softmax-fuse
    iree-llvmcpu-use-fast-min-max-ops iree-llvmcpu-vector-pproc-strategy iree-llvmcpu-vscale-range
    iree-llvmgpu-enable-shared-memory-reuse iree-llvmgpu-enable-small-float-emulation
    iree-llvmgpu-prefetch-num-stages iree-llvmgpu-set-workgroup-distribution-along
    iree-llvmgpu-shared-memory-limit iree-llvmgpu-test-combine-layout-transformation
    iree-llvmgpu-test-distribute-to-workgroups-using-forall iree-llvmgpu-test-load-to-transpose-load
    iree-llvmgpu-use-direct-load iree-metal-compile-to-metallib iree-metal-target-platform
    iree-native-bindings-support iree-opt-aggressively-propagate-transposes iree-opt-const-eval
    iree-opt-const-expr-hoisting iree-opt-const-expr-max-size-increase-threshold
    iree-opt-data-tiling iree-opt-experimental-early-data-tiling iree-opt-generalize-matmul
    iree-opt-level iree-opt-numeric-precision-reduction iree-opt-outer-dim-concat
    iree-opt-strip-assertions iree-parameter-encoder-mode iree-parameter-encoder-output-scope
    iree-parameter-export-minimum-size iree-parameter-import-maximum-size iree-print-plugin-info
    iree-rocdl-enable-buffer-instructions iree-rocm-container-type iree-rocm-denormal-fp-math-f32
    iree-rocm-emit-debug-info iree-rocm-enable-register-spill-warning
    iree-rocm-enable-tensor-ukernels iree-rocm-enable-ukernels iree-rocm-encoding-layout-resolver
    iree-rocm-llvm-global-isel iree-rocm-llvm-slp-vec iree-rocm-specialize-dispatches
    iree-rocm-target iree-rocm-target-features iree-rocm-use-spirv iree-rocm-waves-per-eu
    iree-scheduling-initialization-mode iree-scheduling-optimize-bindings iree-spirv-index-bits
    iree-stream-affinity-solver-max-iterations iree-stream-annotate-input-affinities
    iree-stream-emulate-memset iree-stream-experimental-transfer-to-replicate-globals
    iree-stream-experimental-unify-encoding-for-globals iree-stream-partitioning-favor
    iree-stream-resource-alias-mutable-bindings iree-stream-resource-index-bits
    iree-stream-resource-max-allocation-size iree-stream-resource-max-range
    iree-stream-resource-memory-model iree-stream-resource-min-offset-alignment
    iree-tflite-bindings-support iree-torch-allow-non-finites iree-torch-decompose-complex-ops
    iree-torch-emit-async-entry-points iree-torch-enable-shape-refinement
    iree-torch-externalize-transients iree-torch-use-strict-symbolic-shapes
    iree-util-zero-fill-elided-attrs iree-vm-bytecode-module-output-format
    iree-vm-bytecode-module-strip-debug-ops iree-vm-bytecode-module-strip-source-map
    iree-vm-c-module-optimize iree-vm-c-module-output-format iree-vm-c-module-strip-debug-ops
    iree-vm-emit-polyglot-zip iree-vm-target-extension-f32 iree-vm-target-extension-f64
    iree-vm-target-index-bits iree-vm-target-optimize-for-stack-size
    iree-vm-target-truncate-unsupported-floats iree-vmvx-enable-microkernels
    iree-vmvx-enable-ukernels-decompose-linalg-generic iree-vmvx-skip-intermediate-roundings
    iree-vulkan-dispatch-abi iree-vulkan-target iree-vulkan-target-features mlir-disable-threading
    mlir-elide-elementsattrs-if-larger mlir-elide-resource-strings-if-larger mlir-output-format
    mlir-pass-statistics mlir-pass-statistics-display mlir-pretty-debuginfo
    mlir-print-always-use-aliases mlir-print-assume-verified mlir-print-debuginfo
    mlir-print-elementsattrs-with-hex-if-larger mlir-print-ir-after mlir-print-ir-after-all
    mlir-print-ir-after-change mlir-print-ir-after-failure mlir-print-ir-before
    mlir-print-ir-before-all mlir-print-ir-module-scope mlir-print-local-scope mlir-print-op-generic
    mlir-print-op-on-diagnostic mlir-print-skip-regions mlir-print-stacktrace-on-diagnostic
    mlir-print-unique-ssa-ids mlir-print-value-users mlir-timing mlir-timing-display
    mlir-use-nameloc-as-prefix
"""

_PASSES = """
    affine-data-copy-generate affine-expand-index-ops affine-expand-index-ops-as-affine
    affine-fold-memref-alias-ops affine-loop-coalescing affine-loop-fusion
    affine-loop-invariant-code-motion affine-loop-normalize affine-loop-tile affine-loop-unroll
    affine-loop-unroll-jam affine-parallelize affine-pipeline-data-transfer affine-raise-from-memref
    affine-scalrep affine-simplify-min-max affine-simplify-structures affine-simplify-with-bounds
    affine-super-vectorize arm-neon-2d-to-intr arm-sme-outer-product-fusion
    arm-sme-vector-legalization buffer-deallocation-simplification buffer-hoisting
    buffer-loop-hoisting buffer-results-to-out-params bufferization-lower-deallocations canonicalize
    chlo-legalize-to-stablehlo convert-cf-to-spirv convert-complex-to-standard
    convert-elementwise-to-linalg convert-func-to-spirv convert-gpu-to-spirv
    convert-linalg-to-affine-loops convert-linalg-to-loops convert-linalg-to-parallel-loops
    convert-scf-to-cf convert-torch-conversion-to-mlprogram convert-torch-onnx-to-torch
    convert-torch-to-arith convert-torch-to-linalg convert-torch-to-scf convert-torch-to-tensor
    convert-torch-to-tmtensor convert-torch-to-tosa cse drop-equivalent-buffer-results
    eliminate-empty-tensors empty-tensor-to-alloc-tensor enable-arm-streaming expand-realloc
    expand-strided-metadata flatten-memref fold-memref-alias-ops gpu-async-region
    gpu-decompose-memrefs gpu-eliminate-barriers gpu-kernel-outlining
    gpu-launch-sink-index-computations gpu-map-parallel-loops inline iree-abi-convert-streamable-ops
    iree-abi-wrap-entry-points iree-affine-expand-index-ops iree-amdgpu-emulate-narrow-type
    iree-auto-input-conversion iree-check-vhlostablehlo-mix-usage
    iree-codegen-absorb-swizzle-hint-to-alloc iree-codegen-add-fast-math-flags
    iree-codegen-affinemin-scf-canonicalization iree-codegen-amdgpu-lower-async-dma
    iree-codegen-amdgpu-lower-coalesced-dma-to-gather-lds iree-codegen-block-dynamic-dimensions
    iree-codegen-bubble-up-ordinal-ops iree-codegen-bufferize-copy-only-dispatches
    iree-codegen-bufferize-dispatch-tensor-load-store iree-codegen-canonicalize
    iree-codegen-canonicalize-scf-for iree-codegen-cleanup-buffer-alloc-view
    iree-codegen-combine-result-layout-transformation
    iree-codegen-combine-source-layout-transformation iree-codegen-concretize-pad-result-shape
    iree-codegen-config-tracking-canonicalize iree-codegen-convert-constraints-to-smt
    iree-codegen-convert-hal-descriptor-type-to-gpu-address-space
    iree-codegen-convert-unsupported-float-to-int-buffers
    iree-codegen-convert-workgroup-forall-to-pcf iree-codegen-convolution-to-igemm
    iree-codegen-cpu-lower-to-ukernels iree-codegen-cpu-prepare-ukernels
    iree-codegen-cpu-propagate-data-layout iree-codegen-create-dispatch-config
    iree-codegen-decompose-affine-ops iree-codegen-decompose-boundary-pack-unpack-ops
    iree-codegen-decompose-convolution-to-lower-dim-ops iree-codegen-decompose-linalg-generic
    iree-codegen-decompose-memrefs iree-codegen-decompose-pack-unpack-ops
    iree-codegen-decompose-softmax iree-codegen-drop-vector-unit-dims
    iree-codegen-emulate-narrow-type iree-codegen-erase-dead-alloc-and-stores
    iree-codegen-erase-hal-descriptor-type-from-memref iree-codegen-expand-gpu-ops
    iree-codegen-expand-strided-metadata iree-codegen-fission-transfer-ops-in-control-flow
    iree-codegen-flatten-memref-subspan iree-codegen-flatten-swizzle-hint-allocs
    iree-codegen-fold-affinemin-in-distributed-loops iree-codegen-fold-memref-alias-ops
    iree-codegen-fold-memref-copy-into-dps-ops iree-codegen-fold-reshape-into-interface-tensor
    iree-codegen-fold-split-reduction-and-workgroup-mapping-loops
    iree-codegen-fold-tensor-extract-op iree-codegen-forall-to-for
    iree-codegen-fuse-tensor-pad-with-consumer iree-codegen-generic-vectorization
    iree-codegen-gpu-alloc-private-memory-for-dps-ops iree-codegen-gpu-apply-padding-level
    iree-codegen-gpu-apply-tiling-level iree-codegen-gpu-bubble-resource-casts
    iree-codegen-gpu-check-resource-usage iree-codegen-gpu-combine-layout-transformation
    iree-codegen-gpu-combine-value-semantic-barriers iree-codegen-gpu-convert-to-coalesced-dma
    iree-codegen-gpu-create-fast-slow-path iree-codegen-gpu-decompose-horizontally-fused-gemms
    iree-codegen-gpu-distribute iree-codegen-gpu-distribute-copy-using-forall
    iree-codegen-gpu-distribute-forall iree-codegen-gpu-distribute-scf-for
    iree-codegen-gpu-distribute-shared-memory-copy iree-codegen-gpu-fuse-and-hoist-parallel-loops
    iree-codegen-gpu-fuse-subgroup-consumers iree-codegen-gpu-generalize-named-ops
    iree-codegen-gpu-greedily-distribute-to-threads iree-codegen-gpu-infer-memory-space
    iree-codegen-gpu-multi-buffering iree-codegen-gpu-pack-partial-reductions
    iree-codegen-gpu-pack-to-intrinsics iree-codegen-gpu-pad-convs iree-codegen-gpu-pad-operands
    iree-codegen-gpu-pipelining iree-codegen-gpu-promote-matmul-operands
    iree-codegen-gpu-reduce-bank-conflicts iree-codegen-gpu-reuse-shared-memory-allocs
    iree-codegen-gpu-tensor-alloc iree-codegen-gpu-tensor-tile
    iree-codegen-gpu-tensor-tile-to-serial-loops iree-codegen-gpu-tile
    iree-codegen-gpu-tile-and-convert-conv-to-matmul iree-codegen-gpu-tile-reduction
    iree-codegen-gpu-vector-alloc iree-codegen-gpu-verify-distribution
    iree-codegen-hoist-inner-tiled-acc-reshapes iree-codegen-hoist-statically-bound-allocations
    iree-codegen-hoist-vector-extract-insert-slice iree-codegen-inject-assume-alignment
    iree-codegen-insert-batch-dim-for-batchless-conv iree-codegen-insert-smt-constraints
    iree-codegen-instrument-memory-accesses iree-codegen-iree-bufferize-constants
    iree-codegen-iree-comprehensive-bufferize iree-codegen-link-tuning-specs
    iree-codegen-lower-bitcode-ukernels iree-codegen-lower-executable-using-transform-dialect
    iree-codegen-lower-memref-ukernels iree-codegen-lower-tensor-ukernels
    iree-codegen-lower-ukernel-ops-to-calls iree-codegen-lowering-config-interpreter
    iree-codegen-materialize-device-encoding iree-codegen-materialize-encoding-into-nop
    iree-codegen-materialize-host-encoding iree-codegen-materialize-tuning-specs
    iree-codegen-materialize-user-configs iree-codegen-materialize-vector-masking
    iree-codegen-materialize-vector-tile-sizes iree-codegen-math-transform
    iree-codegen-memrefcopy-to-linalg iree-codegen-normalize-loop-bounds
    iree-codegen-optimize-tensor-insert-extract-slices iree-codegen-optimize-vector-transfer
    iree-codegen-pad-dynamic-alloc iree-codegen-propagate-constant-offsets
    iree-codegen-propagate-dispatch-config iree-codegen-propagate-dispatch-size-bounds
    iree-codegen-propagate-reshapes-by-expansion iree-codegen-reconcile-translation-info
    iree-codegen-reinsert-swizzle-hints iree-codegen-rematerialize-parallel-ops
    iree-codegen-remove-index-hints iree-codegen-remove-single-iteration-loop
    iree-codegen-reorder-workgroups iree-codegen-replace-slow-min-max-ops
    iree-codegen-resolve-swizzle-hints iree-codegen-resolve-workgroup-count-hints
    iree-codegen-specialize-exports iree-codegen-split-full-partial-transfer
    iree-codegen-strip-compilation-info iree-codegen-test-executable-preprocessing
    iree-codegen-test-gpu-promotion-analysis
    iree-codegen-test-materialize-smt-constraint-assignments
    iree-codegen-test-partitionable-loops-interface iree-codegen-test-vector-layout-analysis
    iree-codegen-tile-and-distribute-to-workgroups-using-forall-op iree-codegen-tile-large-tensors
    iree-codegen-type-propagation iree-codegen-unroll-annotated-loops
    iree-codegen-vector-reduction-to-gpu iree-codegen-vector-transfer-lowering
    iree-codegen-vectorize-memref-copy iree-codegen-vectorize-tensor-pad
    iree-codegen-verify-smt-constraints iree-codegen-verify-workgroup-distribution
    iree-consteval-jit-globals iree-convert-accgemm-to-gemm iree-convert-bf16-arith-to-f32
    iree-convert-to-llvm iree-convert-to-nvvm iree-convert-to-rocdl iree-convert-to-spirv
    iree-convert-unsupported-float-arith iree-convert-vm-to-emitc
    iree-dispatch-creation-annotate-data-tiling-hints
    iree-dispatch-creation-assign-data-tiling-encodings
    iree-dispatch-creation-bitcast-unsupported-element-types
    iree-dispatch-creation-bubble-up-expand-shapes
    iree-dispatch-creation-clone-producers-into-dispatch-regions
    iree-dispatch-creation-collapse-contraction-dimensions
    iree-dispatch-creation-collapse-dimensions
    iree-dispatch-creation-convert-dispatch-regions-to-workgroups
    iree-dispatch-creation-convert-encoding-to-flow iree-dispatch-creation-convert-tensor-to-flow
    iree-dispatch-creation-elementwise-op-fusion
    iree-dispatch-creation-fold-reshapes-into-tensor-barriers
    iree-dispatch-creation-fold-unit-extent-dims
    iree-dispatch-creation-fold-unit-extent-dims-for-func
    iree-dispatch-creation-form-dispatch-regions iree-dispatch-creation-form-scalar-dispatches
    iree-dispatch-creation-form-split-reduction-dispatches
    iree-dispatch-creation-fuse-encoding-ops-into-dispatch-regions-pass
    iree-dispatch-creation-fuse-horizontal-contractions
    iree-dispatch-creation-fuse-multi-use-elementwise-producer
    iree-dispatch-creation-fusion-preprocessing iree-dispatch-creation-hoist-encoding-ops
    iree-dispatch-creation-hoist-uniform-scalar-compute
    iree-dispatch-creation-insert-tensor-barriers
    iree-dispatch-creation-materialize-default-workgroup-count-region
    iree-dispatch-creation-propagate-encodings
    iree-dispatch-creation-propagate-encodings-through-generic-ops
    iree-dispatch-creation-remove-tensor-barriers iree-dispatch-creation-set-encoding
    iree-dispatch-creation-set-split-reduction-sizes iree-dispatch-creation-sink-reshapes
    iree-dispatch-creation-split-reduction-ops
    iree-dispatch-creation-tensor-pad-to-tensor-insert-slice
    iree-dispatch-creation-transpose-generic-ops
    iree-dispatch-creation-verify-materialized-layout-target iree-eliminate-empty-tensors
    iree-flow-annotate-dispatches iree-flow-canonicalize iree-flow-capture-dynamic-dims
    iree-flow-cleanup-tensor-shapes iree-flow-convert-to-flow iree-flow-deduplicate-executables
    iree-flow-export-benchmark-funcs-pass iree-flow-initialize-empty-tensors
    iree-flow-inject-dispatch-tracing iree-flow-inject-tensor-tracing
    iree-flow-insert-debug-target-at-ordinal iree-flow-insert-debug-target-at-symbol
    iree-flow-outline-constants iree-flow-outline-dispatch-externs
    iree-flow-outline-dispatch-regions iree-flow-replicate-globals-per-affinity
    iree-global-opt-cleanup-numeric-narrowing iree-global-opt-convert-conv-to-im2col
    iree-global-opt-convert-qdq-to-integer-math
    iree-global-opt-convert-strided-contraction-to-contraction
    iree-global-opt-data-layout-propagation iree-global-opt-decompose-concat
    iree-global-opt-demote-contraction-inputs iree-global-opt-detach-elementwise-from-named-ops
    iree-global-opt-early-data-tiling iree-global-opt-erase-unused-linalg-operands
    iree-global-opt-expand-tensor-shapes iree-global-opt-fold-broadcast-into-batch-matmul
    iree-global-opt-fuse-dequantization-matmul iree-global-opt-generalize-linalg-named-ops
    iree-global-opt-infer-numeric-narrowing iree-global-opt-loop-invariant-code-motion
    iree-global-opt-materialize-homogeneous-encodings iree-global-opt-optimize-numerics
    iree-global-opt-pack-sub-byte-quantized-constants iree-global-opt-propagate-affine-quantization
    iree-global-opt-propagate-linalg-transpose iree-global-opt-quantized-conv-to-conv
    iree-global-opt-quantized-matmul-to-matmul iree-global-opt-raise-special-ops
    iree-global-opt-remove-zero-extent-tensors iree-global-opt-simplify-pack-unpack
    iree-global-opt-warn-on-uninitialized-values iree-gpu-convert-forall-to-generic-nest
    iree-gpu-distribute-inner-tiled-to-lanes iree-gpu-expand-undistributed-inner-tiles
    iree-gpu-lower-ops iree-gpu-unroll-to-intrinsics iree-hal-annotate-target-devices
    iree-hal-assign-legacy-target-devices iree-hal-assign-target-devices
    iree-hal-capture-executable-sources iree-hal-configure-executables
    iree-hal-configure-target-executable-variants iree-hal-conversion
    iree-hal-elide-redundant-commands iree-hal-hoist-executable-objects iree-hal-initialize-devices
    iree-hal-inline-conversion iree-hal-inline-executables iree-hal-inline-memoize-regions
    iree-hal-link-all-executables iree-hal-link-target-executables iree-hal-loader-conversion
    iree-hal-loader-materialize-executables iree-hal-loader-resolve-export-ordinals
    iree-hal-materialize-dispatch-instrumentation iree-hal-materialize-interfaces
    iree-hal-materialize-resource-caches iree-hal-materialize-target-devices
    iree-hal-memoize-device-queries iree-hal-memoize-device-selection
    iree-hal-outline-memoize-regions iree-hal-preprocess-executables-with-pipeline
    iree-hal-prune-executables iree-hal-repeat-dispatches iree-hal-resolve-device-aliases
    iree-hal-resolve-device-promises iree-hal-resolve-export-ordinals
    iree-hal-resolve-topology-queries iree-hal-serialize-all-executables
    iree-hal-serialize-target-executables iree-hal-strip-executable-contents
    iree-hal-translate-all-executables iree-hal-translate-target-executable-variants
    iree-hal-verify-devices iree-import-ml-program iree-import-public
    iree-input-conversion-demote-f32-to-f16 iree-input-conversion-demote-f64-to-f32
    iree-input-conversion-demote-i64-to-i32 iree-input-conversion-promote-bf16-to-f32
    iree-input-conversion-promote-f16-to-f32 iree-linalg-ext-convert-attention-to-online-attention
    iree-linalg-ext-convert-conv-to-im2col-op iree-linalg-ext-convert-conv2d-to-winograd
    iree-linalg-ext-decompose-aggregated-ops iree-linalg-ext-decompose-attention
    iree-linalg-ext-decompose-im2col iree-linalg-ext-decompose-map-store
    iree-linalg-ext-decompose-winograd iree-linalg-ext-fold-unit-extent-dims
    iree-linalg-ext-test-reshape-fusion iree-linalg-ext-to-loops
    iree-linalg-ext-topk-split-reduction iree-linalg-pad-contraction-to-block-size
    iree-llvmcpu-2d-scalable-to-1d-scalable iree-llvmcpu-assign-constant-ordinals
    iree-llvmcpu-assign-import-ordinals iree-llvmcpu-assign-workgroup-local-memory
    iree-llvmcpu-check-ir-before-llvm-conversion iree-llvmcpu-decompose-group-mmt4d
    iree-llvmcpu-emit-vectorization-remarks iree-llvmcpu-expand-f16-op-to-f32
    iree-llvmcpu-link-executables iree-llvmcpu-lower-executable-target
    iree-llvmcpu-mmt4d-vector-lowering iree-llvmcpu-peel iree-llvmcpu-select-lowering-strategy
    iree-llvmcpu-split-reduction iree-llvmcpu-synchronize-symbol-visibility iree-llvmcpu-tile
    iree-llvmcpu-tile-and-fuse-producer-consumer iree-llvmcpu-tile-to-vector-size
    iree-llvmcpu-unfuse-fma-pass iree-llvmcpu-vector-contract-custom-kernels
    iree-llvmcpu-vector-shape-cast-lowering iree-llvmcpu-vector-transpose-lowering
    iree-llvmcpu-verify-linalg-transform-legality iree-llvmcpu-verify-vector-size-legality
    iree-llvmcpu-virtual-vector-lowering iree-llvmgpu-1d-vector-canonicalizations
    iree-llvmgpu-assign-constant-ordinals iree-llvmgpu-cast-address-space-function
    iree-llvmgpu-configure-tensor-layouts iree-llvmgpu-group-global-loads
    iree-llvmgpu-legalize-nd-vectors iree-llvmgpu-link-executables
    iree-llvmgpu-lower-executable-target iree-llvmgpu-pack-shared-memory-alloc
    iree-llvmgpu-prefetch-shared-memory iree-llvmgpu-select-lowering-strategy
    iree-llvmgpu-tensorcore-vectorization iree-llvmgpu-tile-and-distribute
    iree-llvmgpu-vector-distribute iree-llvmgpu-vector-flattening iree-llvmgpu-vector-lowering
    iree-llvmgpu-vector-multi-reduction-lowering iree-llvmgpu-vector-to-gpu
    iree-loop-invariant-code-motion iree-lower-affine iree-pcf-convert-sref-to-memref
    iree-pcf-fuse-consumers iree-pcf-fuse-pcf-writes iree-pcf-fuse-producers
    iree-pcf-lower-structural-pcf iree-pcf-resolve-tokens
    iree-pcf-test-convert-forall-to-generic-nest iree-pcf-test-convert-forall-to-loops
    iree-pcf-test-fold-forall-into-pcf-loop iree-preprocessing-attr-based-pipeline
    iree-preprocessing-backward-data-conv-pipeline
    iree-preprocessing-convert-1x1-filter-conv2d-to-matmul
    iree-preprocessing-convert-conv-filter-to-channels-last
    iree-preprocessing-convert-conv-to-channels-last
    iree-preprocessing-convert-strided-insert-slice-to-generic
    iree-preprocessing-fold-attention-with-transpose
    iree-preprocessing-generalize-linalg-matmul-experimental iree-preprocessing-make-single-dispatch
    iree-preprocessing-make-single-dispatch-for-function iree-preprocessing-pad-linalg-ops
    iree-preprocessing-pad-to-intrinsics iree-preprocessing-promote-linalg-outputs
    iree-preprocessing-swap-strided-insert-slice-with-contraction
    iree-preprocessing-transpose-convolution-pipeline iree-preprocessing-transpose-matmul-pass
    iree-rocdl-annotate-kernel-for-translation iree-rocdl-buffer-instructions-optimization
    iree-rocdl-configure-buffer-instructions iree-rocdl-load-to-transpose-load
    iree-rocdl-prepare-for-spirv iree-rocm-apply-builtin-pdl-patterns
    iree-rocm-apply-builtin-pdl-patterns-driver iree-sanitize-module-names
    iree-spirv-annotate-winograd-loops iree-spirv-breakdown-large-vector
    iree-spirv-convert-gpu-target iree-spirv-emulate-i64
    iree-spirv-erase-storage-buffer-static-shape iree-spirv-final-vector-lowering
    iree-spirv-initial-vector-lowering iree-spirv-link-executables
    iree-spirv-lower-executable-target-pass iree-spirv-lower-executable-using-transform-dialect
    iree-spirv-map-memref-storage-class iree-spirv-materialize-executable-conditions
    iree-spirv-select-lowering-strategy-pass iree-spirv-tile-and-distribute
    iree-spirv-tile-and-promote iree-spirv-tile-to-cooperative-ops
    iree-spirv-trim-executable-target-env iree-spirv-vector-to-gpu-subgroup-mma-ops
    iree-spirv-vectorize-load-store iree-spirv-vectorize-to-cooperative-ops
    iree-stablehlo-canonicalize iree-stablehlo-legalize-control-flow
    iree-stablehlo-legalize-custom-calls iree-stablehlo-legalize-shape-computations
    iree-stablehlo-preprocessing-dot-general-to-dot
    iree-stablehlo-preprocessing-einsum-to-dot-general
    iree-stablehlo-preprocessing-flatten-cfg-tuples iree-stablehlo-preprocessing-flatten-scf-tuples
    iree-stablehlo-preprocessing-gather-to-torch-index-select
    iree-stablehlo-preprocessing-lower-bounds iree-stablehlo-preprocessing-lower-complex
    iree-stablehlo-preprocessing-unfuse-batch-norm iree-stablehlo-to-iree-input
    iree-stablehlo-to-linalg-ext iree-stablehlo-to-stablehlo-preprocessing
    iree-stablehlo-verify-compiler-input-legality iree-stream-annotate-affinities
    iree-stream-annotate-constant-transient-size iree-stream-annotate-dispatch-arguments
    iree-stream-annotate-dispatch-assumptions iree-stream-automatic-reference-counting
    iree-stream-clone-to-consumers iree-stream-conversion iree-stream-elide-async-copies
    iree-stream-elide-timepoints iree-stream-emplace-allocations iree-stream-emplace-transients
    iree-stream-encode-device-tensors iree-stream-encode-host-tensors
    iree-stream-fold-uniform-operands iree-stream-fuse-dispatch-bindings iree-stream-layout-slices
    iree-stream-materialize-builtins iree-stream-materialize-copy-on-write
    iree-stream-materialize-encodings iree-stream-materialize-transient-size-queries
    iree-stream-pack-constants iree-stream-pack-dispatch-operands
    iree-stream-place-transfer-executions iree-stream-propagate-timepoints iree-stream-refine-usage
    iree-stream-reuse-allocations iree-stream-schedule-allocation iree-stream-schedule-concurrency
    iree-stream-schedule-execution iree-stream-specialize-dispatches
    iree-stream-specialize-encodings iree-stream-split-parameter-encoder
    iree-stream-sync-initializers iree-stream-unify-encoding-for-globals
    iree-stream-verify-affinities iree-stream-verify-async-access-ranges iree-stream-verify-input
    iree-stream-verify-lowering-to-async iree-stream-verify-lowering-to-async-resources
    iree-stream-verify-lowering-to-cmd iree-stream-verify-lowering-to-tensors
    iree-tensor-ext-test-sparse-op-interface-methods iree-test-llvmgpu-legalize-ops
    iree-tflite-wrap-entry-points iree-top-level-scf-to-cfg iree-tosa-convert-i48-to-i64
    iree-tosa-strip-signedness iree-tosa-to-linalg-ext iree-tosa-verify-compiler-input-legality
    iree-transform-dialect-drop-schedule iree-transform-dialect-interpreter
    iree-util-annotate-op-ordinals iree-util-apply-patterns iree-util-attribute-call-graph
    iree-util-combine-initializers iree-util-drop-compiler-hints iree-util-fixed-point-iterator
    iree-util-fold-globals iree-util-fuse-globals iree-util-hoist-into-globals
    iree-util-import-resources iree-util-ipo iree-util-lift-cfg-to-scf
    iree-util-optimize-int-arithmetic iree-util-propagate-subranges
    iree-util-simplify-global-accesses iree-util-strip-and-splat-constants iree-util-strip-debug-ops
    iree-util-test-conversion iree-util-test-float-range-analysis
    iree-util-test-integer-divisibility-analysis iree-util-verify-initialization-order
    iree-util-verify-structured-control-flow iree-vector-ext-fold-unit-extent-dims
    iree-vector-ext-lower-arg-compare-to-vector
    iree-vector-ext-lower-transfer-gather-scatter-to-vector iree-verify-input-legality
    iree-vm-annotate-functions iree-vm-conversion iree-vm-convert-to-yieldable-calls
    iree-vm-deduplicate-rodata iree-vm-drop-empty-module-initializers iree-vm-drop-excluded-exports
    iree-vm-drop-optimization-barriers iree-vm-drop-unused-calls iree-vm-global-initialization
    iree-vm-hoist-inlined-rodata iree-vm-materialize-ref-discards iree-vm-ordinal-allocation
    iree-vm-reify-rodata-tables iree-vm-resolve-rodata-loads iree-vm-sink-defining-ops
    iree-vmvx-assign-constant-ordinals iree-vmvx-conversion iree-vmvx-link-executables
    iree-vmvx-lower-executable-target iree-vmvx-lower-linalg-microkernels
    iree-vmvx-materialize-constants iree-vmvx-resolve-buffer-descriptors
    iree-vmvx-select-lowering-strategy linalg-block-pack-matmul linalg-categorize-ops
    linalg-fold-into-elementwise linalg-fold-unit-extent-dims linalg-fuse-elementwise-ops
    linalg-generalize-named-ops linalg-inline-scalar-operands linalg-morph-ops
    linalg-specialize-generic-ops loop-invariant-code-motion lower-affine
    memref-elide-reinterpret-cast memref-emulate-wide-int memref-expand normalize-memrefs
    one-shot-bufferize optimize-allocation-liveness outline-shape-computation
    ownership-based-buffer-deallocation print-op-stats promote-buffers-to-stack
    reconcile-unrealized-casts reify-result-shapes remove-shape-constraints
    resolve-ranked-shaped-type-result-dims resolve-shaped-type-result-dims scf-parallel-loop-fusion
    scf-parallel-loop-tiling shape-to-shape-lowering simplify-depthwise-conv spirv-lower-abi-attrs
    static-memory-planner-analysis strip-debuginfo symbol-dce test-arm-sme-tile-allocation
    test-iree-vm-live-intervals test-iree-vm-register-allocation test-iree-vm-value-liveness
    torch-adjust-calling-conventions torch-convert-custom-quant-op torch-decompose-complex-ops
    torch-drop-abstract-interp-calculations torch-erase-module-initializer
    torch-finalizing-backend-type-conversion torch-func-backend-type-conversion
    torch-fuse-quantized-ops torch-globalize-object-graph torch-inline-global-slots
    torch-iree-bind-symbolic-shapes torch-iree-bitcast-tensor torch-iree-func-conversion
    torch-iree-set-strict-symbolic-shapes torch-iree-sync-func-conversion
    torch-iree-tm-tensor-to-linalg-ext torch-iree-torch-quantization-to-linalg-ext
    torch-iree-torch-unstructured-to-linalg-ext torch-lower-to-backend-contract
    torch-match-quantized-custom-ops torch-maximize-value-semantics
    torch-prepare-for-globalize-object-graph torch-recompose-complex-ops torch-reduce-op-variants
    torch-refine-public-return torch-reify-dtype-calculations torch-reify-shape-calculations
    torch-restructure-non-constant-axes torch-scalarize-shapes torch-simplify-dtype-calculations
    torch-simplify-shape-calculations torch-unpack-quant-tensor
    torch-verify-backend-contract-no-decompositions torch-verify-linalg-on-tensors-backend-contract
    torch-verify-tosa-backend-contract tosa-to-arith tosa-to-linalg tosa-to-tensor
    transform-dialect-check-uses transform-infer-effects transform-interpreter view-op-graph
"""

# Each is harmless in every pass that has it.
_OPTIONS = """
    add-result-attr aggressive aggressive-fusion aggressive-reduce-constant algorithm
    allow-invalid-op-datatype-combinations allow-non-finites allow-padding allow-pattern-rollback
    allow-return-allocs-from-loops allow-subview-expansion allow-unknown-ops allow-unresolved
    allow-zero-slices analysis-fuzzer-seed analysis-heuristic anchor-on-root-op arena-mode
    assume-arm-sme backend-legal-ops block-factors break-debug-target buffer-alignment buffer-size
    bufferize-function-boundaries cache-size category-to-generic category-to-named cleanup-unroll
    coalesce-loops columnAlignment complex-range compute-tolerance convert-function-boundaries
    copy-before-write count cse-between-iterations cse-constants data-layout-str data-prop
    data-tiling-op-types debug-bind-trailing-args debug-level debug-payload-root-tag decompose
    decompose-masks defaultDevice dialect-filter disable-atomic-rmw disable-expensive-checks
    disable-patterns disable-tosa-decompositions distribute-along distribute-to-subgroup
    dump-alias-sets dump-tile-live-ranges emit-deallocs emit-dispatch-body emit-initializers
    emulate-lt-32-bit-scalar-types emulate-unsupported-float-types enable-aggressive-fusion
    enable-aggressive-propagation enable-aggressive-propagation-through-conv enable-arm-i8mm
    enable-attention-v-transpose enable-cleanup enable-concat-transposition
    enable-edge-reshape-propagation enable-ext-trunc-emulation enable-fp-reduction-reordering
    enable-fuse-pad enable-generalize-matmul enable-patterns
    enable-reshape-movement-across-reductions enable-scalable-lowerings
    enable-sink-transpose-through-pad enable-specialization enable-tensor-ukernels
    enable-vector-masking encoding-option entry-point epilogue-peeling
    error-on-pattern-iteration-limit expand-inputs expand-outputs expand-subgroup-reduction
    externalize-transients f32-extension f64-extension fail-on-out-of-bounds fast-mem-capacity
    fast-mem-space filter-dialects filter-layout filter-ops fission-multi-trip flatten
    fold-cast-into-contract fold-identity-slices fold-shape-expressions for-rocdl
    function-boundary-type-conversion fuse-broadcast-ops fuse-consumers fuse-data-tiled-convolution
    fuse-mmt4d fuse-multi-reduction fuse-multi-use-producers fuse-pad-with-consumers
    fuse-pad-with-producers fuse-truncate-ops fusion-limit generate-contract generate-dma
    generic-to-category generic-to-named hoist-constant-expressions hoist-dynamic-allocs
    hoist-parameter-expressions hoist-static-allocs if-required-by-ops if-scalable-and-supported
    include-apply-rescale include-bf16 include-f8e4m3fn include-f8e4m3fnuz include-f8e5m2
    include-f8e5m2fnuz include-f8e8m0fnu index-bits index-is-i64 inlining-threshold input
    intra-dispatch invocation-model json keep-assume-int legal-ops lhs-transpose-inner-blocks
    lhs-transpose-outer-blocks local-buf-threshold low-parallelism lower-vector-transpose-to-avx2
    mapping-policy max-alloc-size-in-bytes max-encoding-growth-factor max-iterations max-label-len
    max-nested max-num-rewrites max-rank-of-allocated-memref max-size-increase-threshold
    max-vector-size maximal maximum-size may-have-parallel-regions min-dma-transfer minimum-size
    mnk-order mnk-padded-multiples mode modify-public-functions must-infer-memory-space
    named-to-category named-to-generic narrow-to-i32 no-analysis-func-filter no-min-max-bounds
    normalize-for normalize-forall normalize-loops num-buffers num-iterations num-sequential-scopes
    num-stages only-fuse-producer-input-operands operation optimize-for-stack-size
    order-conv-features output-format output-scope pad-size pad-target-type padding-bits
    parallel-loop-tile-sizes parallel-reductions pipeline-depth prefer-conv2d-kernel-layout-hwcf
    preprocess-only pretty-debuginfo print-attrs print-conflicts print-control-flow-edges
    print-data-flow-edges print-debuginfo print-local-scope print-op-generic print-result-types
    private-function-dynamic-ownership promote-c promote-single-iter reassociateFpReductions
    redundant-hoisting region-simplify replace-all-convs require-full-tosa-conversion
    rhs-transpose-inner-blocks rhs-transpose-outer-blocks rowAlignment schedule-index scope separate
    shape-dtype-refine skip-intermediate-roundings skip-non-unit-stride-loops
    skip-one-linalg-use-case skip-operand-promotion skip-root-op skip-thread slow-mem-space
    specification_version split-ratios split-reduction-target-size split-size split-transfers stage
    strategy streaming-mode strict-op-spec-alignment structural-conversion tag-mem-space target
    target-data-layout target-triple targetBackends targetDevices targets test-analysis-only
    test-bubbling-only test-combine-non-complex-chains test-convergence test-fastest-varying
    test-get-distribution-info test-get-estimated-loop-range test-gpu-encoding-resolver
    test-lower-loop-range test-preprocessing-patterns test-resolve-range test-sinking-only
    tile-outer-to-one tile-size tile-sizes tiling-factor tiling-level top-down trace-debug-target
    transpose-workgroup truncate-unsupported-floats type unknown-type-conversion unroll
    unroll-factor unroll-full-threshold unroll-jam-factor unroll-num-reps unroll-up-to-factor
    use-32-bit use-64bit-index use-block-dims use-configured-vector-sizes
    use-encoding-for-memory-space use-exp2 use-expensive-math use-fusion use-only-reshapes
    use-rank-reducing-slices use-reshapes use-transfers vector-contract-custom-kernels
    vectorize-copies vectorize-map-store vectorize-reductions vectorize-to-transfer-gather version
    virtual-vector-size vscale-max vscale-min warn-on-unconverted widen-integers
    widest-int-supported za-mode zero-fill
"""

# Pipelines of the passes above. Those that can hold const-eval are not among them.
_PIPELINES = """
    iree-codegen-configuration-preprocessing-pipeline iree-codegen-linalg-to-spirv-pipeline
    iree-codegen-llvmcpu-configuration-pipeline iree-codegen-llvmcpu-lowering-pipeline
    iree-codegen-llvmcpu-vector-lowering-pipeline iree-codegen-llvmgpu-bufferization-pipeline
    iree-codegen-llvmgpu-configuration-pipeline iree-codegen-llvmgpu-nvvm-lowering-pipeline
    iree-codegen-llvmgpu-rocdl-lowering-pipeline iree-codegen-spirv-configuration-pipeline
    iree-codegen-translation-postprocessing-pipeline iree-codegen-vmvx-configuration-pipeline
    iree-codegen-vmvx-lowering-pipeline iree-dispatch-creation-pipeline
    iree-dispatch-creation-preprocessing-pipeline iree-flow-transformation-pipeline
    iree-stablehlo-input-transformation-pipeline iree-tosa-input-transformation-pipeline
    torch-backend-to-linalg-on-tensors-backend-pipeline torch-backend-to-tosa-backend-pipeline
    torch-function-to-torch-backend-pipeline torch-onnx-to-torch-backend-pipeline torch-to-iree
"""
_OPTIONS_OF_PIPELINES = "include-llvm-lowering include-spirv-lowering"

# Passbench's own, and those that only another wheel has.
_OTHER_PASSES = """
    convert-torch-to-stablehlo
    convert-shape-to-std onnx-broadcast-dynamic-axes onnx-canonicalize onnx-const-prop onnx-conv-opt
    onnx-decompose onnx-shape-inference select-microkernels stablehlo-canonicalize-dynamism
    stablehlo-legalize-composite-to-call stablehlo-legalize-quant-to-math
    torch-apply-decompositions torch-apply-rewrites torch-apply-simple-rewrites
    tosa-attach-target
    tosa-infer-shapes tosa-layerwise-constant-fold tosa-make-broadcastable
    tosa-optional-decompositions tosa-reduce-transposes tosa-to-linalg-named tosa-to-mlprogram
    tosa-to-scf tosa-validate vhlo-legalize-to-stablehlo vhlo-to-version
    refback-mlprogram-bufferize refback-munge-calling-conventions
    tm-tensor-bufferize tm-tensor-to-loops torch-backend-to-stablehlo-backend-pipeline
    torch-finalizing-backend-type-conversion-for-stablehlo
    torch-func-backend-type-conversion-for-stablehlo torch-shape-refinement-pipeline
    torch-simplification-pipeline torch-verify-stablehlo-backend-contract
"""

_OTHER_OPTIONS = """
    attention convolutions enable-conv-opt-pass epilogues extensions for-tosa im2col lanes level
    max-growth min-weights pointwise products profiles report simd-data-layout target-cpu threshold
    circular context group instructions only-exact only-round precision rows winograd
    averages groups padding transposed
    f16-matrices f32-matrices halves shared-bytes siblings threads whole-tiles
    disabled-patterns enabled-patterns enable-i32-index enable-static-shape
"""

FLAGS = frozenset(f"--{name}" for name in _FLAGS.split())
PASSES = frozenset((_PASSES + _PIPELINES + _OTHER_PASSES).split())
OPTIONS = frozenset((_OPTIONS + _OPTIONS_OF_PIPELINES + _OTHER_OPTIONS).split())
