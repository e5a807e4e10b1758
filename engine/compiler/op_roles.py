"""What an op does to the exactness of its operands. One table serves ONNX and MLIR's dialects."""

import enum
import re


class Role(enum.Enum):
    COMPUTE = enum.auto()
    # Passes numbers on as they are.
    MOVE = enum.auto()
    SELECT = enum.auto()
    CAST = enum.auto()
    # Looks only at a shape.
    SHAPE = enum.auto()
    # Truncates, compares or ranks.
    STEP = enum.auto()
    # Rounds to the nearest step.
    QUANTIZE = enum.auto()
    # Computes on quantized numbers, and each implementation rounds in a way of its own.
    REQUANTIZE = enum.auto()
    APPROXIMATE = enum.auto()
    SATURATE = enum.auto()
    RANDOM = enum.auto()


# Names are in lower case, without their dialect, overload and underscores.
_NAMES = {
    Role.MOVE: """
        identity reshape view unsafeview flatten unflatten squeeze unsqueeze transpose permute t
        expand broadcastto broadcastindim dynamicbroadcastindim dynamicreshape tile repeat slice
        dynamicslice realdynamicslice extractslice split concat concatenate cat stack reverse flip
        clone contiguous detach alias copy collapseshape expandshape gather gatherelements gathernd
        embedding index indexselect extract listconstruct tuple gettupleelement tostaticinfocast
        tensorstaticinfocast clip clamp clampmin clampmax maximum minimum
        concatenation pack unpack expanddims stridedslice splitv reversev2
    """,
    Role.SELECT: "where select selectv2",
    Role.CAST: """
        cast castlike convert convertelementtype to tocopy typeas indexcast extsi extui trunci extf
        truncf sitofp uitofp fptosi fptoui unrealizedconversioncast
    """,
    Role.SHAPE: "shape size symsize dim getdimensionsize zeroslike oneslike fulllike emptylike",
    Role.STEP: """
        floor ceil trunc sign equal greater less
        greaterorequal lessorequal greaterequal eq ne gt ge lt le compare cmpf cmpi argmax argmin
        topk sort argsort hardmax nonzero nonmaxsuppression mod remainder fmod floordivide binarizer
        chooseqparams chooseqparamssymmetric chooseqparamspertokenasymmetric nms
        floordiv floormod nonmaxsuppressionv4 nonmaxsuppressionv5 tflitedetectionpostprocess
        notequal lessequal topkv2 bucketize quantize
    """,
    Role.QUANTIZE: """
        quantizelinear dynamicquantizelinear quantizepertensor quantizeperchannel uniformquantize
        quantizepertoken quantizeperchannelgroup round roundeven roundnearesteven roundnearestafz
    """,
    Role.APPROXIMATE: """
        tanh erf erfc gelu fastgelu biasgelu quickgelu silu swish mish softplus elu selu celu expm1
        exponentialminusone logsoftmax logsigmoid lstm gru rnn sin cos sine cosine
        unidirectionalsequencelstm unidirectionalsequencernn bidirectionalsequencelstm
        bidirectionalsequencernn
    """,
    Role.SATURATE: "sigmoid logistic",
    Role.RANDOM: """
        randomnormal randomnormallike randomuniform randomuniformlike bernoulli multinomial rng rand
        randlike randn randnlike randint randintlike randperm uniform normal normalfunctional
    """,
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_REQUANTIZES = re.compile(r"qlinear|qgemm|qattention|dynamicquantize|fakequant|rescale")


def role_of(name: str) -> Role:
    """`name` is an ONNX op's type, or an MLIR op's name without its dialect and overload."""
    word = name.lower().replace("_", "")
    return _ROLES.get(word) or (Role.REQUANTIZE if _REQUANTIZES.match(word) else Role.COMPUTE)
