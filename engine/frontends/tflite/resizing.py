"""Resizes images whose old or new size is dynamic, which TOSA cannot. For workers."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import parsed_here, splice_here
from passbench.engine.passes.rewriting import require
from passbench.engine.passes.tosa_ops import element_of

# Where each pixel of one axis lies in the old image. `{n}` is the axis.
_POSITION = """
  %old{n} = tensor.dim %x, %c{n} : {image}
  %old_int{n} = arith.index_cast %old{n} : index to i32
  %old_size{n} = arith.sitofp %old_int{n} : i32 to f32
  %last{n} = arith.subf %old_size{n}, %one : f32
  %new_size{n} = arith.sitofp %new{n} : i32 to f32
  %new_last{n} = arith.subf %new_size{n}, %one : f32
  %gaps{n} = arith.maximumf %new_last{n}, %one : f32
  %scale{n} = arith.divf {ratio} : f32
  %index{n} = linalg.index {n} : index
  %int{n} = arith.index_cast %index{n} : index to i32
  %float{n} = arith.sitofp %int{n} : i32 to f32
  %centre{n} = arith.addf %float{n}, %offset : f32
  %scaled{n} = arith.mulf %centre{n}, %scale{n} : f32
  %moved{n} = arith.addf %scaled{n}, %shift : f32
  %positive{n} = arith.maximumf %moved{n}, %zero : f32
  %at{n} = arith.minimumf %positive{n}, %last{n} : f32
  %low_int{n} = arith.fptosi %at{n} : f32 to i32
  %low{n} = arith.index_cast %low_int{n} : i32 to index
"""
_NEAREST = "%pixel = tensor.extract %x[%batch, %low1, %low2, %channel] : {image}"
_NEIGHBOUR = """
  %floor{n} = arith.sitofp %low_int{n} : i32 to f32
  %weight{n} = arith.subf %at{n}, %floor{n} : f32
  %ceiling{n} = math.ceil %at{n} : f32
  %high_int{n} = arith.fptosi %ceiling{n} : f32 to i32
  %high{n} = arith.index_cast %high_int{n} : i32 to index
"""
_CORNER = "%{row}_{column} = tensor.extract %x[%batch, %{row}1, %{column}2, %channel] : {image}\n"
_BLEND = """
  %{name}_gap = arith.subf %{high}, %{low} : f32
  %{name} = math.fma %{name}_gap, %weight{n}, %{low} : f32
"""
_FUNCTION = """
func.func @resize(%x: {image}, %size: {size}) -> tensor<?x?x?x?x{element}> {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %offset = arith.constant {offset:.1f} : f32
  %shift = arith.constant {shift:.1f} : f32
  %new1 = tensor.extract %size[%c0] : {size}
  %new2 = tensor.extract %size[%c1] : {size}
  %count = tensor.dim %x, %c0 : {image}
  %height = arith.index_cast %new1 : i32 to index
  %width = arith.index_cast %new2 : i32 to index
  %depth = tensor.dim %x, %c3 : {image}
  %empty = tensor.empty(%count, %height, %width, %depth) : tensor<?x?x?x?x{element}>
  %resized = linalg.generic {{
    indexing_maps = [affine_map<(n, h, w, c) -> (n, h, w, c)>],
    iterator_types = ["parallel", "parallel", "parallel", "parallel"]
  }} outs(%empty : tensor<?x?x?x?x{element}>) {{
  ^bb0(%unused: {element}):
    %batch = linalg.index 0 : index
    %channel = linalg.index 3 : index
    {body}
    linalg.yield %pixel : {element}
  }} -> tensor<?x?x?x?x{element}>
  return %resized : tensor<?x?x?x?x{element}>
}}"""


def resized(op: Any, is_bilinear: bool) -> list[Any]:
    x, size = op.operands
    require(isinstance(x.type, ir.RankedTensorType))
    aligns, centres = (op.attributes[n].value for n in ("align_corners", "half_pixel_centers"))
    ratio = "%last{n}, %gaps{n}" if aligns else "%old_size{n}, %new_size{n}"
    body = "".join(_POSITION.format(n=n, image=x.type, ratio=ratio.format(n=n)) for n in (1, 2))
    offset = 0.5 if centres else 0
    if is_bilinear:
        shift, body = -offset, body + _bilinear(x.type)
    else:
        # With aligned corners the position is rounded, and otherwise cut off.
        shift, body = 0.5 if aligns else 0, body + _NEAREST.format(image=x.type)
    text = _FUNCTION.format(
        image=x.type, size=size.type, element=element_of(x), offset=offset, shift=shift, body=body
    )
    return splice_here(parsed_here(text), [x, size])


def _bilinear(image: Any) -> str:
    sides = ("low", "high")
    lines = [_NEIGHBOUR.format(n=n) for n in (1, 2)]
    for row in sides:
        lines += [_CORNER.format(row=row, column=column, image=image) for column in sides]
        lines.append(_BLEND.format(name=f"{row}_row", low=f"{row}_low", high=f"{row}_high", n=2))
    return "".join([*lines, _BLEND.format(name="pixel", low="low_row", high="high_row", n=1)])
