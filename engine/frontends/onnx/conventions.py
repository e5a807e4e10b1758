"""What the planner, the steps and the rewrites all know of ONNX. It loads no library."""

# IREE's lowerings assume the semantics of recent opsets, and reject many ops of older ones.
OLDEST_OPSET = 17
# Larger tensors are held outside the graph. Shape inference reads small ones, such as axes.
SMALL_BYTES = 1024
# The key in a node's metadata that lists, as JSON, the nodes of the file that it stands for.
SOURCES = "passbench.sources"
# The name of an If's branch that must not be taken. A run that would take it is refused.
REFUSED = "passbench.refused"
MICROSOFT = "com.microsoft"
ML = "ai.onnx.ml"
REDUCTIONS = tuple(
    f"Reduce{kind}" for kind in "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split()
)
