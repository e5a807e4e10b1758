"""The kernels for CPUs. A declaration names its own by its class."""

from passbench.engine.optimizer.cpu.kernels.attention import AttentionKernel
from passbench.engine.optimizer.cpu.kernels.compressed import CompressedKernel
from passbench.engine.optimizer.cpu.kernels.decoding import PartsOfAttention, SumOfParts
from passbench.engine.optimizer.cpu.kernels.matmul import MatmulKernel
from passbench.engine.optimizer.cpu.kernels.padding import PaddingKernel
from passbench.engine.optimizer.cpu.kernels.rotary import RotaryKernel
from passbench.engine.optimizer.cpu.kernels.rows import RowsKernel
from passbench.engine.optimizer.cpu.kernels.windows import WindowKernel
from passbench.engine.optimizer.cpu.kernels.winograd import WinogradInput, WinogradOutput

KERNELS = (
    AttentionKernel,
    CompressedKernel,
    MatmulKernel,
    PaddingKernel,
    PartsOfAttention,
    RotaryKernel,
    RowsKernel,
    SumOfParts,
    WindowKernel,
    WinogradInput,
    WinogradOutput,
)
