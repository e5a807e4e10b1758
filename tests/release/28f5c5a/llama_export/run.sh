#!/bin/sh
cd "$(dirname "$0")" &&
iree-run-module --module=model.vmfb --device=local-task --function=main --parameters=model=model.irpa --input=1x32xi64=@input0.bin --input=1x32xi64=@input1.bin "$@"
