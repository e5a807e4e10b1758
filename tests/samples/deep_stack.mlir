// Reverses a vector by way of 48 kB of stack, which is more than IREE allows by default.
stream.executable private @reverse {
  stream.executable.export public @reverse workgroups() -> (index, index, index) {
    %one = arith.constant 1 : index
    stream.return %one, %one, %one : index, index, index
  }
  builtin.module {
    func.func @reverse(%from: !stream.binding, %to: !stream.binding) attributes {
      translation_info = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline>
    } {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %last = arith.constant 11999 : index
      %count = arith.constant 12000 : index
      %x = stream.binding.subspan %from[%zero] : !stream.binding -> memref<12000xf32>
      %y = stream.binding.subspan %to[%zero] : !stream.binding -> memref<12000xf32>
      %stack = memref.alloca() : memref<12000xf32>
      scf.for %i = %zero to %count step %one {
        %item = memref.load %x[%i] : memref<12000xf32>
        memref.store %item, %stack[%i] : memref<12000xf32>
      }
      scf.for %i = %zero to %count step %one {
        %j = arith.subi %last, %i : index
        %item = memref.load %stack[%j] : memref<12000xf32>
        memref.store %item, %y[%i] : memref<12000xf32>
      }
      return
    }
  }
}

func.func @main(%x: tensor<12000xf32>) -> tensor<12000xf32> {
  %y = flow.dispatch @reverse::@reverse(%x) : (tensor<12000xf32>) -> tensor<12000xf32>
  return %y : tensor<12000xf32>
}
