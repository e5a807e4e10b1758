<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.passbench.passbench</id>
  <metadata_license>CC0-1.0</metadata_license>
  <name>Passbench</name>
  <summary>Compile ML models with IREE, one pass at a time</summary>
  <description>
    <p>
      Passbench is a workbench for people who compile ML models with IREE. It shows the IR after
      each of the compiler's passes, and lets you reorder, disable and add passes. It checks each
      build against its source framework, measures and tunes it, and exports the compiled module.
    </p>
    <p>It reads ONNX, PyTorch, TFLite, JAX and MLIR models.</p>
  </description>
  <launchable type="desktop-id">passbench.desktop</launchable>
  <provides>
    <binary>passbench</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
