"""The kernels for GPUs. Each has one source for CUDA, HIP, Vulkan and Metal."""
