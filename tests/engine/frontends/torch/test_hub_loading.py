"""Which class a folder gets, and what is said of one that is broken."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from passbench.engine import Control, InputError, Recipe, UntrustedError, build, open_model, run
from passbench.engine.errors import InternalError
from passbench.engine.frontends.torch.hub import language
from passbench.engine.frontends.torch.hub.importer import import_folder
from passbench.engine.frontends.torch.hub.loading import load_model
from passbench.engine.frontends.torch.hub.processors import prepare
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.runs.real_inputs import SOUND, prepared_inputs
from tests.models import hub
from tests.reference import assert_close

OWN_CODE = """
import transformers

class Body(transformers.BertModel):
    pass

class Tagger(transformers.BertForTokenClassification):
    pass

class Doubler(transformers.BertForSequenceClassification):
    def forward(self, input_ids, attention_mask):
        return {"logits": 2 * super().forward(input_ids, attention_mask).logits}
"""
AUTO_MAP = {
    "AutoModel": "own.Body",
    "AutoModelForSequenceClassification": "own.Doubler",
    "AutoModelForTokenClassification": "own.Tagger",
}


@pytest.fixture
def with_code(tmp_path, monkeypatch):
    modules = str(tmp_path / "modules")
    monkeypatch.setenv("HF_MODULES_CACHE", modules)
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", modules)
    folder = hub.text_classifier(tmp_path / "own_bert")
    (folder / "own.py").write_text(OWN_CODE)
    hub.change_json(folder / "config.json", auto_map=AUTO_MAP)
    return folder


def class_of(folder, architectures, trust):
    hub.change_json(folder / "config.json", architectures=architectures)
    return type(load_model(hub.source_of(folder, trust))[0]).__name__


def test_the_architecture_picks_the_class(with_code):
    assert class_of(with_code, ["Doubler"], trust=True) == "Doubler"
    assert class_of(with_code, ["BertForSequenceClassification"], trust=True) == "Doubler"
    assert class_of(with_code, None, trust=True) == "Body"
    assert class_of(with_code, ["BertForMaskedLM"], trust=True) == "BertForMaskedLM"
    with pytest.raises(UntrustedError):
        class_of(with_code, ["Doubler"], trust=False)
    name = "BertForSequenceClassification"
    assert class_of(with_code, [name], trust=False) == name
    assert "code of its own" in load_model(hub.source_of(with_code))[1][-1]

    hub.change_json(with_code / "config.json", auto_map={})
    assert class_of(with_code, ["BERTForSequenceClassification"], trust=False) == name


@pytest.mark.claims
def test_the_same_folder_is_another_model_with_trust(with_code):
    tokens = np.array([[5, 6, 7]])
    plain = transformers.BertForSequenceClassification.from_pretrained(with_code)
    expected = plain(torch.tensor(tokens)).logits.detach().numpy()
    models = [open_model(with_code, trust=trust) for trust in (False, True)]
    given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    given["token_type_ids"] = np.zeros_like(tokens)
    for model, factor in zip(models, (1, 2), strict=True):
        inputs = {tensor.name: given[tensor.name] for tensor in model.entry().inputs}
        assert_close(run(build(model, Recipe()), inputs)["logits"], factor * expected)


def test_a_broken_shard_is_named(llama, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(llama)
    model.save_pretrained(tmp_path, max_shard_size="100KB")
    shard = sorted(tmp_path.glob("*.safetensors"))[1]
    for content, fault in (
        (shard.read_bytes()[:-9], "is cut off or damaged"),
        (b"", "is cut off or damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "pointer of Git LFS"),
    ):
        shard.write_bytes(content)
        with pytest.raises(InputError, match=f"{shard.name} of .*{fault}"):
            load_model(hub.source_of(tmp_path))
    shard.unlink()
    with pytest.raises(InputError, match=f"lacks {shard.name}"):
        load_model(hub.source_of(tmp_path))
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps([]))
    with pytest.raises(InputError, match=r"index\.json of .* is damaged"):
        load_model(hub.source_of(tmp_path))


@pytest.mark.claims
def test_a_bug_of_ours_is_not_blamed_on_the_model(llama, tmp_path, monkeypatch):
    monkeypatch.setattr(language, "_NEW", None)
    with pytest.raises(InternalError, match="TypeError"):
        import_folder(hub.source_of(shutil.copytree(llama, tmp_path / "llama")))


@pytest.mark.claims
def test_a_model_that_writes_to_a_buffer_says_that_it_cannot_generate(llama):
    model, _ = load_model(source := hub.source_of(llama))
    rotary = model.model.rotary_emb

    def write(module, arguments):
        module.inv_freq.copy_(module.original_inv_freq)

    rotary.register_forward_pre_hook(write)
    with pytest.raises(InputError, match="writes to its buffers"):
        language.export_language(model, source)


@pytest.mark.parametrize(
    ("extractor", "name", "limit", "words"),
    [
        ("WhisperFeatureExtractor", "input_features", 30, "31.0 s.* only 30 s at a time"),
        ("ASTFeatureExtractor", "input_values", 10, "11.0 s.* less than that"),
    ],
)
@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_a_sound_that_would_be_cut_off_is_refused(extractor, name, limit, words, tmp_path):
    getattr(transformers, extractor)().save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "model.safetensors").touch()
    entry = Entry("main", (TensorSpec(name, "float32", None),), ())

    def prepared(*seconds):
        sounds = [str(hub.sound(tmp_path / f"{each}.wav", each)) for each in seconds]
        return prepare(print, hub.source_of(tmp_path), entry, SOUND, sounds)

    assert len(prepared(0.5, limit)[name]) == 2
    with pytest.raises(InputError, match=words):
        prepared(1, limit + 1)


@pytest.mark.claims
def test_a_sound_gives_the_same_in_a_padded_batch_as_alone(tmp_path):
    import soundfile

    folder = hub.sound_classifier(tmp_path / "listener")
    sounds = [str(hub.sound(tmp_path / f"{seconds}.wav", seconds)) for seconds in (0.3, 1.1)]
    model = open_model(folder)
    inputs = prepared_inputs(model, model.entry(), SOUND, sounds, None, Control())
    ours = run(build(model, Recipe()), inputs)["logits"]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    theirs = transformers.AutoModelForAudioClassification.from_pretrained(folder)
    for row, sound in zip(ours, sounds, strict=True):
        alone = extractor(soundfile.read(sound)[0], sampling_rate=16_000, return_tensors="pt")
        assert_close(row, theirs(**alone).logits[0].detach().numpy())
