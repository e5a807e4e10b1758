"""What each op is tried as. The layers that cover the most ops come first."""

from passbench.engine.optimizer.match.attention import attention_in
from passbench.engine.optimizer.match.convolutions import conv_in, depthwise_in, pooling_in
from passbench.engine.optimizer.match.products import matmul_in
from passbench.engine.optimizer.match.rotary import rotary_in
from passbench.engine.optimizer.match.rows import elementwise_in, rowwise_in

OF_CONTRACTIONS = (
    attention_in,
    matmul_in,
    depthwise_in,
    conv_in,
    pooling_in,
)
OF_REGIONS = (
    rotary_in,
    rowwise_in,
    elementwise_in,
)
