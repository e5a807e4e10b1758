"""Language models from their folders to text, against `transformers`."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from passbench.engine import (
    Control,
    Edit,
    InputError,
    KernelEdit,
    Recipe,
    build,
    check,
    generate,
    open_model,
)
from passbench.engine.blame.blame import blame
from passbench.engine.checks.export_folder import export_folder
from passbench.engine.checks.precision_cost import precision_cost
from passbench.engine.frontends.opening import open_to_generate
from passbench.engine.generation.generation import generate_in_framework, profile_phases
from passbench.engine.generation.requests import CACHE_STEP, LanguageBuild
from passbench.engine.kernels.listing import kernels_of
from tests.models import hub
from tests.reference import CNN, tool
from tests.traces import result_of

PROMPT = tuple(range(5, 45))


def built(path, recipe=None):
    trace = build(open_model(path), recipe := recipe or Recipe())
    trace.raise_if_failed()
    assert trace.recipe == recipe, "the build fell back"
    return trace


def assert_generates_as_pytorch(trace, prompt=PROMPT, count=24):
    expected = hub.greedy_tokens(trace.model.source.folder, list(prompt), count)
    assert generate(trace, prompt, count).ids == expected


def output_of_export(folder, *options):
    alone = (
        "import runpy, sys; sys.path.insert(0, '.');"
        "sys.modules.update(passbench=None, torch=None, transformers=None, jinja2=None);"
        "runpy.run_path('generate.py', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", alone, *options], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def assert_decodes_in_place(trace):
    """No copy of a cache is made, and IREE's own kernels get no product."""
    scheduled = result_of(trace, "stream/iree-stream-schedule-execution").after.read_text()
    decode = scheduled.partition("@decode$async(")[2].partition("util.return")[0]
    assert "@micro_cached_attention" in decode and "stream.async.clone" not in decode
    assert not re.search(r"dispatch_\d+_\w*(mat|mmt4d|softmax)", decode)


def test_a_llama_generates_what_pytorch_does(llama):
    trace = built(llama)
    assert trace.model.dimensions == ("batch", "length")
    assert {layer.precision for layer in trace.layers} == {"bf16"} and not trace.has_rounded_weights
    assert_generates_as_pytorch(trace)
    assert_decodes_in_place(trace)
    result = check(trace)
    assert result.matches and "token by token" in result.cases[-1].title, str(result)

    answer = generate(trace, "Où?", 8)
    assert list(answer.prompt) == hub.chat_tokens(llama, "Où?")
    assert len(generate(trace, "Où?", 1, chat=False).prompt) == len("Où?".encode())

    sampled = [generate(trace, PROMPT, 12, temperature=2, seed=seed).ids for seed in (1, 1, 2)]
    assert sampled[0] == sampled[1] != sampled[2]
    assert (
        generate(trace, PROMPT, 6, temperature=2, top_p=1e-6).ids == generate(trace, PROMPT, 6).ids
    )

    full = generate(trace, [7] * (hub.CONTEXT - 2), 9)
    assert (full.ending, len(full.ids)) == ("context", 3)
    for prompt, words in (
        ([7] * (hub.CONTEXT + 1), "past .* context of 192"),
        ([], "empty"),
        ([300], "not among"),
    ):
        with pytest.raises(InputError, match=words):
            generate(trace, prompt, 1)

    times = profile_phases(trace, LanguageBuild.of(trace, None, None), 20, 30, Control())
    names = {phase: " ".join(each.name for each in kernels) for phase, kernels in times.items()}
    assert "micro_rotary" in names["prefill"] and "cached_attention" not in names["prefill"]
    assert "cached_attention" in names["decode"] and "micro_rotary" not in names["decode"]


@pytest.mark.claims
def test_the_command_exports_only_what_generates_and_each_layer_has_its_cache(tmp_path):
    deep = hub.language_model("llama", tmp_path / "deep", num_hidden_layers=5)
    assert [each.name for each in open_to_generate(str(deep), Control()).entries] == ["prefill"]
    for prompt in ("a", "Hello there"):
        asked = ("--prompt", prompt, "--no-chat", "--tokens", "6", "--json")
        ours = json.loads(tool("passbench", "generate", deep, *asked).stdout)
        assert ours["tokens"] == hub.greedy_tokens(deep, ours["prompt_tokens"], 6)
    assert open_model(deep) == open_to_generate(str(deep), Control())


def test_a_model_that_cannot_generate_is_refused_before_it_is_exported(tmp_path):
    events = []
    with pytest.raises(InputError, match="no causal language model"):
        open_to_generate(str(hub.text_classifier(tmp_path)), Control(events.append))
    assert [str(each) for each in events] == ["Loading PyTorch", "Loading the weights"]


@pytest.mark.claims
def test_the_command_and_the_export_generate_alike(llama, tmp_path):
    asked = ("--prompt", "Hello", "--tokens", "10", "--json")
    ours = json.loads(tool("passbench", "generate", llama, *asked).stdout)
    assert ours["tokens"] == hub.greedy_tokens(llama, hub.chat_tokens(llama, "Hello"), 10)
    assert ours["first_token_ms"] > 0 < ours["decode_tokens_per_second"]
    too_long = tool("passbench", "generate", llama, "--prompt", "a" * 200, status=2)
    assert "context of 192" in too_long.stderr

    tool("passbench", "export", llama, "-o", tmp_path)
    exported = json.loads(output_of_export(tmp_path, *asked))
    assert exported == {key: ours[key] for key in ("tokens", "text")}


@pytest.mark.claims
def test_a_model_with_settings_a_template_and_long_rope(tmp_path):
    """Its frequencies change after 40 tokens, and with them every key in the cache."""
    factors = {"short_factor": [1.0] * 8, "long_factor": [3.0] * 8}
    folder = hub.language_model(
        "phi3",
        tmp_path / "phi",
        head_dim=16,
        original_max_position_embeddings=40,
        rope_parameters={"rope_type": "longrope", "rope_theta": 100.0, **factors},
    )
    template = "<s>{{ strftime_now('%y') }} {{ messages[0].content | trim }}</s>"
    hub.save_tokenizer_of_pieces(folder, template)
    settings = {"do_sample": True, "temperature": 0.8, "top_p": 0.9, "repetition_penalty": 1.5}
    settings |= {"max_new_tokens": 50, "min_new_tokens": 45, "eos_token_id": list(range(200))}
    hub.change_json(folder / "generation_config.json", **settings)
    trace = built(folder)
    assert [tensor.name for tensor in trace.model.entry().inputs] == ["input_ids", "attention_mask"]
    assert (result := check(trace)).matches, str(result)

    message = "  a b\n"
    greedy = generate(trace, message, temperature=0)
    assert list(greedy.prompt) == hub.chat_tokens(folder, message)
    assert greedy.ids == hub.greedy_tokens(folder, list(greedy.prompt), None)
    assert len(greedy.ids) > 45 and greedy.ending == "stop"
    assert generate_in_framework(trace.model, [greedy], None, Control())[0].ids == greedy.ids
    expected = hub.greedy_tokens(folder, list(PROMPT), 45, repetition_penalty=1.0)
    assert generate(trace, PROMPT, 45, top_k=1, repetition_penalty=1).ids == expected

    sampled = generate(trace, message, seed=3)
    assert sampled.ids != greedy.ids
    assert "".join(token.text for token in sampled.tokens) == sampled.text
    export_folder(trace, tmp_path / "out", None, Control())
    asked = ("--prompt", message, "--seed", "3")
    assert json.loads(output_of_export(tmp_path / "out", *asked, "--json"))["tokens"] == sampled.ids
    assert output_of_export(tmp_path / "out", *asked) == f"{sampled.text}\n"


@pytest.mark.claims
def test_dynamic_rope_on_both_sides_of_the_original_context(tmp_path):
    rope = {"rope_type": "dynamic", "rope_theta": 100.0, "factor": 4.0}
    sizes = {"max_position_embeddings": 48, "num_hidden_layers": 1}
    trace = built(hub.language_model("llama", tmp_path, rope_parameters=rope, **sizes))
    assert (result := check(trace)).matches, str(result)
    assert any(dict(case.sizes).get("length", 0) > 48 for case in result.cases)
    assert_generates_as_pytorch(trace, PROMPT, 30)


@pytest.mark.claims
def test_the_check_finds_a_fault_that_only_decoding_has(llama):
    kernel = next(k for k in kernels_of(built(llama)) if "cached_attention_sum" in k.name)
    wrong = KernelEdit(kernel.name, source=kernel.source.replace("arith.divf", "arith.mulf"))
    result = check(built(llama, Recipe(kernels=(wrong,))))
    assert not result.matches and "token by token" in str(result)
    assert "`prefill` or `decode`" in blame(result).stopped


@pytest.mark.claims
@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("qwen3", {"attention_bias": True}),
        (
            "gemma2",
            {"sliding_window": 24, "attn_logit_softcapping": 2.0, "tie_word_embeddings": False},
        ),
    ],
)
def test_other_architectures(kind, changes, tmp_path):
    folder = hub.language_model(kind, tmp_path, **changes)
    trace = built(folder)
    assert_decodes_in_place(trace)
    assert (result := check(trace)).matches, str(result)
    assert_generates_as_pytorch(trace)
    if kind == "gemma2":
        # As on a GPU, and with its weights in the module.
        smaller = Edit(CACHE_STEP, options=(("context", "64"),))
        recipe = Recipe(microkernels=False, fast_flags=False, weights="embedded", edits=(smaller,))
        plain = built(folder, recipe)
        assert not plain.weights
        assert_generates_as_pytorch(plain)
        with pytest.raises(InputError, match="Raise the option `context`"):
            generate(plain, [7] * 65, 1)


@pytest.mark.slow
def test_a_model_with_other_state_opens_and_says_why_it_cannot_generate(tmp_path):
    folder = hub.language_model("lfm2", tmp_path, layer_types=["conv", "full_attention"])
    trace = built(folder)
    assert check(trace).matches
    with pytest.raises(InputError, match="other state"):
        generate(trace, PROMPT, 1)


def test_a_plain_model_says_that_it_cannot_generate():
    assert (
        "no causal language model"
        in tool("passbench", "generate", CNN, "--prompt", "a", status=2).stderr
    )


@pytest.mark.claims
def test_distilgpt2():
    trace = built(hub.DISTILGPT2)
    assert_decodes_in_place(trace)
    assert_generates_as_pytorch(trace, generate(trace, "The ferry left the", 1).prompt)


@pytest.mark.slow
def test_smollm2():
    trace, question = built(hub.SMOL), "What is the capital of France?"
    assert_decodes_in_place(trace)
    assert "Paris" in generate(trace, question, 16).text
    assert_generates_as_pytorch(trace, hub.chat_tokens(trace.model.source.folder, question))
    smaller = built(hub.SMOL, replace(trace.recipe, precision="int8"))
    cost = precision_cost(smaller, None, Control())
    assert cost.perplexity[1] < 1.02 * cost.perplexity[0] and cost.agreeing > 0.9 * cost.choices
    assert check(smaller).matches
