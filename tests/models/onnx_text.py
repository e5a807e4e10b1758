"""ONNX models of a line or two."""


def model_of(folder, signature, body, opset=17):
    text = f'<ir_version: 10, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    (folder / "m.onnxtxt").write_text(text)
    return folder / "m.onnxtxt"
