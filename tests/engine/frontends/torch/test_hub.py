"""Hugging Face folders and names, and the real inputs that their processors prepare."""

import json

import numpy as np
import pytest

from passbench.engine import (
    Cancelled,
    Control,
    InputError,
    Recipe,
    UntrustedError,
    build,
    check,
    open_model,
    run,
)
from passbench.engine.jobs.control import Progress
from passbench.engine.model.classes import top_classes
from passbench.engine.pipeline.workspace import SavedTab, Workspace, load_workspace, save_workspace
from passbench.engine.runs.real_inputs import PICTURE, SOUND, TEXT, given_in, prepared_inputs
from tests.models import hub
from tests.reference import CNN, assert_close, onnx_runtime, tool


def prepared(model, kind, *given):
    return prepared_inputs(model, model.entry(), kind, [*map(str, given)], None, Control())


def test_a_text_gets_the_class_that_transformers_gives(tmp_path):
    import transformers

    folder = hub.text_classifier(tmp_path / "moods")
    (tmp_path / "Day.TXT").write_bytes("\ufeffA fine\r\nday\r\n".encode())
    model = open_model(folder)
    inputs = prepared(model, TEXT, *given_in([tmp_path / "Day.TXT"]))
    trace = build(model, Recipe())
    (ours,) = top_classes(run(trace, inputs)["logits"], model.contents.labels)
    (theirs,) = transformers.pipeline("text-classification", str(folder), top_k=3)(["A fine\nday"])
    assert ours == [(each["label"], pytest.approx(each["score"], abs=1e-4)) for each in theirs]
    assert check(trace, inputs).matches
    with pytest.raises(InputError, match="takes a text, not a picture"):
        prepared(model, PICTURE, "cat.jpg")


@pytest.mark.claims
def test_a_picture_is_prepared_by_the_models_own_processor(tmp_path):
    import transformers

    folder, photo = hub.picture_classifier(tmp_path / "vit"), hub.picture(tmp_path / "été.JPG")
    best = transformers.pipeline("image-classification", str(folder))(str(photo))[0]
    said = tool("passbench", "run", folder, "--inputs", photo).stdout
    assert f"  {best['label']} {best['score']:.1%}" in said


@pytest.mark.slow
def test_a_sound_is_resampled_for_the_model(tmp_path):
    import soundfile

    soundfile.write(tmp_path / "tone.wav", np.sin(np.arange(88_200) / 20).reshape(-1, 2), 44_100)
    model = open_model("hf:openai/whisper-tiny")
    inputs = prepared(model, SOUND, tmp_path / "tone.wav")
    assert inputs["input_features"].shape == (1, 80, 3000)
    assert check(build(model, Recipe()), inputs).matches


def test_a_picture_for_a_plain_model(tmp_path):
    from PIL import Image

    Image.new("RGB", (90, 40), (255, 51, 0)).save(photo := tmp_path / "red one.PNG")
    (tmp_path / "names.txt").write_text("\r\n".join("abcdefghij"), "utf-8-sig")
    files = ("--inputs", photo, "--labels", tmp_path / "names.txt", "-o", tmp_path / "y.npz")
    said = tool("passbench", "run", CNN, "--picture", "0..1", *files).stdout
    pixels = np.broadcast_to(np.float32([1, 0.2, 0])[None, :, None, None], (1, 3, 32, 32))
    (expected,) = onnx_runtime(CNN, {"image": pixels.copy()})
    assert_close(*np.load(tmp_path / "y.npz").values(), expected)
    assert f"\n  {'abcdefghij'[expected.argmax()]} " in said

    photo.write_bytes(photo.read_bytes()[:40])
    assert (
        "cannot be read as a picture"
        in tool("passbench", "run", CNN, "--inputs", photo, status=2).stderr
    )
    assert "no tokenizer" in tool("passbench", "run", CNN, "--text", "a", status=2).stderr


def test_a_repositorys_own_code_needs_trust(tmp_path):
    auto = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": auto}))
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(UntrustedError, match="its own Python code"):
        open_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_download_shows_progress_and_can_be_cancelled(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    seen = []

    def listen(event):
        if isinstance(event, Progress) and event.total:
            seen.append(event)
            control.cancel()

    with pytest.raises(Cancelled):
        open_model("hf:sentence-transformers/all-MiniLM-L6-v2", control := Control(listen))
    assert seen[0].unit == "MB" and list(tmp_path.glob("models--sentence-transformers--*"))
    with pytest.raises(InputError, match="hf:OWNER/NAME"):
        open_model("hf:a/b/c")


def test_a_workspace_keeps_a_name_on_the_hub(tmp_path):
    save_workspace(Workspace((SavedTab(hub.SMOL),), 0), tmp_path / "w.passbench")
    assert load_workspace(tmp_path / "w.passbench").tabs[0].model == hub.SMOL
