"""The kernels for GPUs. A declaration names its own by its class."""

from passbench.engine.optimizer.gpu.kernels.attention import BlockedAttention
from passbench.engine.optimizer.gpu.kernels.decoding import MergedParts, PartsOfCache
from passbench.engine.optimizer.gpu.kernels.rotary import TurnedHalves
from passbench.engine.optimizer.gpu.kernels.rows import TeamsOnRows
from passbench.engine.optimizer.gpu.kernels.splits import SumOfSplits
from passbench.engine.optimizer.gpu.kernels.streamed import NormalizedProduct, StreamedProduct
from passbench.engine.optimizer.gpu.kernels.tiled import TiledProduct
from passbench.engine.optimizer.gpu.kernels.windows import WindowsInStrips

GPU_KERNELS = (
    BlockedAttention,
    MergedParts,
    NormalizedProduct,
    PartsOfCache,
    StreamedProduct,
    SumOfSplits,
    TeamsOnRows,
    TiledProduct,
    TurnedHalves,
    WindowsInStrips,
)
