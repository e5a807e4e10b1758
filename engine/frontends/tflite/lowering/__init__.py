"""Our own lowerings of the operators that are withheld from the converter, in any type and size."""
