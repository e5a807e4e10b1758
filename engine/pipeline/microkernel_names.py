"""The names by which the rest of the engine knows a microkernel."""

MICROKERNEL_PREFIX = "micro_"
# The attribute in which each gives its tile sizes and its work.
MICROKERNEL_FACTS = "passbench.facts"
