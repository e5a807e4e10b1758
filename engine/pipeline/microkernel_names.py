"""The names by which the rest of the engine knows a microkernel. It loads no library."""

# The domain of the nodes that stand for microkernels, the start of those kernels' names, and the
# attribute in which each gives its tile sizes and its work.
MICROKERNELS = "passbench"
MICROKERNEL_PREFIX = "micro_"
MICROKERNEL_FACTS = "passbench.facts"
# Saved IR holds this name, and so does the IR that an edited kernel's fingerprint is made from.
MATMUL_NODE = "Product"
