// A pass for Passbench. Each time that this file is saved, the build goes on from its step.
// It rewrites a - b as a + (-b), which gives the same numbers.
pdl.pattern @subtraction_as_sum : benefit(1) {
  %type = pdl.type
  %a = pdl.operand
  %b = pdl.operand
  %subtraction = pdl.operation "arith.subf"(%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %subtraction {
    %negation = pdl.operation "arith.negf"(%b : !pdl.value) -> (%type : !pdl.type)
    %minus_b = pdl.result 0 of %negation
    %sum = pdl.operation "arith.addf"(%a, %minus_b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %subtraction with %sum
  }
}
