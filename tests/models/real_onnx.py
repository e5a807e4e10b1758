"""Real ONNX models, each with inputs: published, exported, and ONNX's own light graphs."""

import math
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

from tests.reference import floats

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
LIGHT_NAMES = sorted(path.stem.removeprefix("light_") for path in LIGHT.glob("*.onnx"))


def minilm(folder, file="model", batch=3, length=20):
    ids = np.random.default_rng(0).integers(1000, 9000, (batch, length))
    mask = (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"), inputs


def quantized_minilm(folder, **sizes):
    return minilm(folder, "model_quantized", **sizes)


def optimized_minilm(folder):
    """As ONNX Runtime's optimizer saves it, with that runtime's own fused ops."""
    path, inputs = minilm(folder)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    onnxruntime.InferenceSession(path, options)
    return options.optimized_model_filepath, inputs


def piper(folder):
    path = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    phonemes = np.random.default_rng(0).integers(4, 60, (1, 24))
    # With both noise scales at 0, the voice is deterministic.
    inputs = {"input": phonemes, "input_lengths": np.array([24]), "scales": np.float32([0, 1, 0])}
    return hf_hub_download("rhasspy/piper-voices", path), inputs


def kokoro(folder):
    """The voices are files of their own, so a random vector stands for one."""
    random = np.random.default_rng(0)
    tokens = np.pad(random.integers(43, 160, (1, 14)), ((0, 0), (1, 1)))
    style = random.standard_normal((1, 256), np.float32) * 0.1
    inputs = {"input_ids": tokens, "style": style, "speed": np.float32([1])}
    return hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), inputs


def kokoro_in_parts(folder):
    """Cut at the pitch and at the spectrum of the source, which come from ONNX Runtime instead.

    The model sums the pitch into a phase of thousands of radians. It then takes the angles of a
    spectrum that is partly rounding error. So the last digit of the pitch changes the whole sound.
    """
    path, inputs = kokoro(folder)
    model, declare = onnx.load(path), onnx.helper.make_tensor_value_info
    graph, float32 = model.graph, onnx.TensorProto.FLOAT
    pitch = declare("/decoder/decoder/Unsqueeze_output_0", float32, [1, 1, "frames"])
    spectrum = declare("/decoder/decoder/generator/Concat_3_output_0", float32, [1, 22, "hops"])
    magnitudes = declare("/decoder/decoder/generator/Sqrt_output_0", float32, [1, 11, "length"])
    graph.output.extend([pitch, spectrum])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    values = session.run([pitch.name, spectrum.name], inputs)
    graph.output.pop()
    graph.output.append(magnitudes)
    for name, cut, value in zip(("pitch", "spectrum"), (pitch, spectrum), values, strict=True):
        for node in graph.node:
            node.input[:] = [name if each == cut.name else each for each in node.input]
        graph.input.append(onnx.helper.make_value_info(name, cut.type))
        inputs[name] = value
    onnx.save(model, path := folder / "kokoro.onnx")
    return path, inputs


def light(folder, name):
    """The file fills its weights with one number. They become random, at sizes that train well."""
    model, random = onnx.load(LIGHT / f"light_{name}.onnx"), np.random.default_rng(0)
    graph = model.graph
    shapes = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]].tolist()
        if len(shape) > 1:
            spread = math.sqrt(max(shape[1:]) ** -1 if shape[0] == 1 else 1 / math.prod(shape[1:]))
            weights = random.standard_normal(shape, np.float32) * spread
        else:
            weights = random.uniform(0.5, 1, shape) * (0.1 if "b" in node.output[0][-4:] else 1)
        name = node.output[0]
        graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), name))
        graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        # Probabilities near 0 would hide most errors, so their logits are compared too.
        graph.output.append(graph.output[0])
        graph.output[1].name = graph.node[-1].input[0]
    weights = {tensor.name for tensor in graph.initializer}
    (image,) = (value.name for value in graph.input if value.name not in weights)
    onnx.save(model, path := folder / "light.onnx")
    return path, {image: floats(1, 3, 224, 224)}


def vit(folder):
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return exported(model, floats(1, 3, 224, 224), folder / "vit.onnx")


def whisper_encoder(folder):
    from transformers import WhisperModel

    model = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return exported(model, floats(1, 80, 3000), folder / "whisper.onnx")


def bert(folder):
    import torch
    from transformers import BertModel

    class ByKeyword(torch.nn.Module):
        """The exporter passes every default by position, which BertModel refuses."""

        def __init__(self):
            super().__init__()
            self.bert = BertModel.from_pretrained("google-bert/bert-base-uncased")

        def forward(self, ids):
            return self.bert(input_ids=ids).to_tuple()

    ids = np.random.default_rng(0).integers(1000, 9000, (1, 128))
    return exported(ByKeyword(), ids, folder / "bert.onnx")


def exported(model, example, path):
    import torch

    with warnings.catch_warnings(action="ignore"):
        arguments = (torch.from_numpy(example),)
        torch.onnx.export(
            model.eval(), arguments, path, dynamo=False, input_names=["x"], opset_version=17
        )
    return path, {"x": example}
