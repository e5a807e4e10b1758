"""The IR that gives compressed weights back as f32, on any target.

A global has them all, and is filled when the module loads. A lookup unpacks only what it reads.
Microkernels read the compressed form, and the global then goes.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import parsed_here, splice_here
from passbench.engine.compiler.mlir.program import top_level_ops
from passbench.engine.compiler.parameters import declare_global, load_of_global, loaded_globals
from passbench.engine.optimizer.weights.storage import STORAGE

# On the global, and with its name on its initializer.
FACTS, _FILLS = "passbench.compressed", "passbench.unpacks"

# Each makes %weight from %stored. %depth counts along the feature's weights.
_WIDENINGS = {
    # By its bits, since IREE takes f16 for f32 on a GPU that lacks it. All weights are finite.
    "f16": """%wide = arith.extui %stored : i16 to i32
        %c13 = arith.constant 13 : i32
        %no_sign = arith.constant 0x7FFF : i32
        %least_normal = arith.constant 0x400 : i32
        %other_bias = arith.constant 0x38000000 : i32
        %least = arith.constant 0x33800000 : f32
        %size = arith.andi %wide, %no_sign : i32
        %moved = arith.shli %size, %c13 : i32
        %rebiased = arith.addi %moved, %other_bias : i32
        %normal = arith.bitcast %rebiased : i32 to f32
        %steps = arith.sitofp %size : i32 to f32
        %subnormal = arith.mulf %steps, %least : f32
        %is_tiny = arith.cmpi ult, %size, %least_normal : i32
        %magnitude = arith.select %is_tiny, %subnormal, %normal : f32
        %negated = arith.negf %magnitude : f32
        %is_positive = arith.cmpi eq, %size, %wide : i32
        %weight = arith.select %is_positive, %magnitude, %negated : f32""",
    "bf16": """%wide = arith.extui %stored : i16 to i32
        %high = arith.shli %wide, %c16 : i32
        %weight = arith.bitcast %high : i32 to f32""",
    "int8": "%weight = arith.sitofp %stored : i8 to f32",
    "int4": """%within = arith.remui %depth, %packed : index
        %place = arith.index_cast %within : index to i32
        %c4 = arith.constant 4 : i32
        %c28 = arith.constant 28 : i32
        %below = arith.muli %place, %c4 : i32
        %above = arith.subi %c28, %below : i32
        %top = arith.shli %stored, %above : i32
        %number = arith.shrsi %top, %c28 : i32
        %weight = arith.sitofp %number : i32 to f32""",
}


@dataclass(frozen=True)
class CompressedWeights:
    """`values` and `scales` name globals with a row for each feature. The other axes make a row."""

    shape: tuple[int, ...]
    feature_axis: int
    precision: str
    group: int
    values: str
    scales: str

    @staticmethod
    def of(global_: Any) -> "CompressedWeights":
        facts = json.loads(global_.attributes[FACTS].value)
        return CompressedWeights(**facts | {"shape": tuple(facts["shape"])})


class Unpacker:
    def __init__(self, weights: CompressedWeights, types: dict[str, Any], number: int) -> None:
        """`types` are those of its globals, by name. No other has the `number`."""
        self._weights, self._types = weights, types
        self._type = ir.RankedTensorType.get(weights.shape, ir.F32Type.get())
        self._name = f"unpacked.{number}"

    def declare(self, module: Any) -> None:
        """The barrier keeps IREE from unpacking when it compiles, which would undo the saving."""
        rank, type = len(self._weights.shape), self._type
        loads = "\n".join(
            f"""%stored{n} = util.global.load @"{name}" : {each}
                %table{n} = util.optimization_barrier %stored{n} : {each}"""
            for n, (name, each) in enumerate(self._types.items())
        )
        indices = "\n".join(f"%index{n} = linalg.index {n} : index" for n in range(rank))
        loops = ", ".join(f"d{n}" for n in range(rank))
        declared = "\n".join(
            f'util.global private @"{name}" : {each}'
            for name, each in (*self._types.items(), (self._name, type))
        )
        holder = parsed_here(f"""module {{ {declared}
            util.initializer attributes {{{_FILLS} = "{self._name}"}} {{
              {loads}
              %empty = tensor.empty() : {type}
              %all = linalg.generic {{
                  indexing_maps = [affine_map<({loops}) -> ({loops})>],
                  iterator_types = {json.dumps(["parallel"] * rank)}}} outs(%empty : {type}) {{
              ^bb0(%unused: f32):
                {indices}
                {self._one_weight()}
                linalg.yield %result : f32
              }} -> {type}
              util.global.store %all, @"{self._name}" : {type}
              util.return
            }} }}""")
        facts = ir.StringAttr.get(json.dumps(asdict(self._weights)))
        declare_global(module, self._name, type, **{FACTS: facts})
        first_code = next(op for op in top_level_ops(module) if op.name != "util.global")
        list(top_level_ops(holder))[-1].move_before(first_code)

    def load(self) -> Any:
        return load_of_global(self._name, self._type)

    def replace_lookup(self, extract: Any, outermost: Any) -> None:
        """`extract` is in the body of the `outermost` op."""
        with ir.InsertionPoint(outermost):
            tables = [load_of_global(name, type) for name, type in self._types.items()]
        indices = list(extract.operands)[1:]
        arguments = [
            *(f"%table{n}: {table.type}" for n, table in enumerate(tables)),
            *(f"%index{n}: index" for n in range(len(indices))),
        ]
        text = f"""func.func @f({", ".join(arguments)}) -> f32 {{
            {self._one_weight()}
            return %result : f32 }}"""
        with ir.InsertionPoint(extract):
            (weight,) = splice_here(parsed_here(text), [*tables, *indices])
        extract.result.replace_all_uses_with(weight)
        extract.erase()

    def _one_weight(self) -> str:
        """Makes %result from %table0, %table1 and an %indexN for each axis."""
        weights, (values, *scales) = self._weights, self._types.values()
        others = [axis for axis in range(len(weights.shape)) if axis != weights.feature_axis]
        place = ", ".join(f"%index{axis}" for axis in others)
        depth, feature = "0", f"%index{weights.feature_axis}"
        for number, axis in enumerate(others):
            depth = f"({depth}) * {weights.shape[axis]} + d{number}"
        loops = ", ".join(f"d{number}" for number in range(len(others)))
        text = f"""%depth = affine.apply affine_map<({loops}) -> ({depth})>({place})
            %c16 = arith.constant 16 : i32
            %packed = arith.constant {STORAGE[weights.precision].packed} : index
            %column = arith.divui %depth, %packed : index
            %stored = tensor.extract %table0[{feature}, %column] : {values}
            {_WIDENINGS[weights.precision]}"""
        if not scales:
            return text.replace("%weight", "%result")
        return f"""{text}
            %size = arith.constant {weights.group} : index
            %group = arith.divui %depth, %size : index
            %bits = tensor.extract %table1[{feature}, %group] : {scales[0]}
            %wide = arith.extui %bits : i16 to i32
            %high = arith.shli %wide, %c16 : i32
            %scale = arith.bitcast %high : i32 to f32
            %result = arith.mulf %weight, %scale : f32"""


def remove_unused_unpacking(module: Any) -> None:
    """Call it before the parameters are saved."""
    loaded = loaded_globals(module)
    for op in list(top_level_ops(module)):
        key = _FILLS if _FILLS in op.attributes else "sym_name" if FACTS in op.attributes else ""
        if key and op.attributes[key].value not in loaded:
            op.erase()
