pdl.pattern : benefit(1) {
  %type = pdl.type
  %a = pdl.operand
  %b = pdl.operand
  %sum = pdl.operation "arith.addf"(%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %sum {
    %new = pdl.operation "arith.mulf"(%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %sum with %new
  }
}
