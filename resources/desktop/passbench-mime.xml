<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="text/x-onnx">
    <comment>ONNX model as text</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.onnxtxt"/>
    <glob pattern="*.onnxtext"/>
  </mime-type>
  <mime-type type="application/x-pytorch-export">
    <comment>Exported PyTorch program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TFLite model</comment>
    <glob pattern="*.tflite"/>
  </mime-type>
  <mime-type type="application/x-jax-export">
    <comment>JAX export</comment>
    <glob pattern="*.jax"/>
  </mime-type>
  <mime-type type="text/x-mlir">
    <comment>MLIR module</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.mlir"/>
  </mime-type>
  <mime-type type="application/x-mlir-bytecode">
    <comment>MLIR bytecode</comment>
    <glob pattern="*.mlirbc"/>
  </mime-type>
  <mime-type type="application/x-iree-vmfb">
    <comment>Compiled IREE module</comment>
    <glob pattern="*.vmfb"/>
  </mime-type>
  <mime-type type="application/x-passbench-workspace">
    <comment>Passbench workspace</comment>
    <icon name="passbench"/>
    <glob pattern="*.passbench"/>
  </mime-type>
</mime-info>
