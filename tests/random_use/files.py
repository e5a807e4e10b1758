"""The files that the random user has, all in one folder."""

import itertools
import shutil

import numpy as np

from passbench.engine import Edit, Recipe, build, open_model, save_recipe
from passbench.resources import EXAMPLE_PASSES
from tests.reference import FILES, MLP

LIT_TEST = """\
// RUN: iree-opt --split-input-file --canonicalize --cse %s
func.func @twice(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = arith.addf %a, %a : tensor<4xf32>
  %1 = arith.addf %a, %a : tensor<4xf32>
  %2 = arith.mulf %0, %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}
// -----
func.func @same(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = math.absf %a : tensor<4xf32>
  return %a : tensor<4xf32>
}
"""
_LOG = """\
// -----// IR Dump After Canonicalizer (canonicalize) //----- //
module {
  func.func @f(%arg0: f32) -> f32 {
    %0 = math.absf %arg0 : f32
    return %arg0 : f32
  }
}

// -----// IR Dump After CSE (cse) //----- //
module {
  func.func @f(%arg0: f32) -> f32 {
    return %arg0 : f32
  }
}
"""
_PIPELINES = {
    "plain.toml": Recipe(),
    "edited.toml": Recipe(edits=(Edit("flow/cse", enabled=False),)),
    "failing.toml": Recipe(edits=(Edit("stream/iree-stream-conversion", enabled=False),)),
}


class Files:
    """The paths stay the same from run to run, since a build of MLIR is cached by its path."""

    def __init__(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "saved").mkdir(parents=True)
        self.folder = folder
        self._numbers = itertools.count()
        onnx = self._copy(FILES / "broadcast_rows.onnxtxt")
        mlir = self._copy(FILES / "tosa_add.mlir")
        lit_test = self._write("lit test.mlir", LIT_TEST)
        module = self._copy(build(open_model(mlir), Recipe()).module, "add.vmfb")
        self.log = self._write("dumps.log", _LOG)
        self.models = [onnx, mlir, lit_test]
        broken = self._write("broken.onnx", "This is no model.")
        self.others = [self._copy(MLP), module, self.log, broken]
        self.pipelines = [folder / name for name in _PIPELINES]
        self.failing_pipeline = folder / "failing.toml"
        for name, recipe in _PIPELINES.items():
            save_recipe(recipe, folder / name)
        self.inputs = folder / "inputs.npz"
        np.savez(self.inputs, np.ones((3, 4), np.float32), np.ones((3, 4), np.float32))
        self.own_pass = self._copy(EXAMPLE_PASSES / "example.py")

    def new_path(self, suffix):
        return self.folder / "saved" / f"{next(self._numbers)}{suffix}"

    def saved(self, pattern):
        return sorted((self.folder / "saved").glob(pattern))

    def _copy(self, file, name=None):
        shutil.copyfile(file, path := self.folder / (name or file.name))
        return path

    def _write(self, name, text):
        (path := self.folder / name).write_text(text)
        return path
