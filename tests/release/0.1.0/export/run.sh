#!/bin/sh
cd "$(dirname "$0")" &&
iree-run-module --module=model.vmfb --device=local-task --function=mlp --input=@input0.npy "$@"
