"""The `encoder` extra, with a tiny language model that is trained here on the toy language."""

import copy
import json
import shutil
import subprocess
import sys

import gensim
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import TOPICS, topic_of

from gensim_fewshot import KeyedVectors
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.cli import main

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SENTENCE = "The metal1 to metal81, the ___ the metal2."
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "the", "to", "##s"]
TOKENS += [f"{topic}{i}" for i in range(160) for topic in TOPICS]


@pytest.fixture(scope="module")
def folder(corpus, tmp_path_factory):
    torch.manual_seed(0)
    index = {token: i for i, token in enumerate(TOKENS)}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 40}
    shape = {
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "initializer_range": 0.2,
        "hidden_dropout_prob": 0,
        "attention_probs_dropout_prob": 0,
        **sizes,
    }
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(TOKENS), **shape))
    rows = torch.tensor([[2, *map(index.get, each), 3] for each in corpus])
    optimiser = torch.optim.Adam(model.parameters(), 5e-3)
    for batch in rows.split(64):
        masked = (torch.rand(batch.shape) < 0.3) & (batch > 9)
        model(batch.masked_fill(masked, 4), labels=batch.masked_fill(~masked, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(path := tmp_path_factory.mktemp("encoder"))
    transformers.BertTokenizer(vocab=index).save_pretrained(path)
    return path


@pytest.fixture
def bare(wv):
    wv.fewshot_parts = {}
    return wv


def test_it_needs_no_text_and_can_be_dropped(bare, folder):
    before, plain = bare.vectors.copy(), bare.infer_nonce("x", SENTENCE)
    report = bare.fit_memory(encoder=folder)
    assert report.encoder == str(folder) and report.revision.startswith("sha256:")
    np.testing.assert_array_equal(bare.vectors, before)
    assert topic_of(bare, bare.infer_nonce("x", SENTENCE)) == "metal"
    for topic in ("metal", "music"):
        sentence = f"the {topic}1 to {topic}81 the x the {topic}2 to {topic}82 the {topic}3"
        assert bare.explain_nonce("x", sentence).encoder_words[0][0].startswith(topic)
    assert not np.allclose(bare.infer_nonce("x", SENTENCE), plain, atol=1e-3)
    assert bare.fit_memory(encoder=False).encoder is None
    np.testing.assert_array_equal(bare.infer_nonce("x", SENTENCE), plain)


def test_with_text_it_is_mixed_and_calibrated_and_outlasts_training(model, corpus, folder):
    report = model.wv.fit_memory(corpus[:8_000], encoder=str(folder))
    without, with_it = report.encoder_scores
    assert with_it.median_rank < 1.2 * without.median_rank and "with it:" in str(report)
    assert {"encoder mixer", "encoder calibration"} <= set(model.wv.fewshot_parts)
    model.train(corpus[:2_000], total_examples=2_000, epochs=1)
    assert "encoder mixer" in model.wv.fewshot_parts
    assert 0 < model.wv.explain_nonce("x", SENTENCE).confidence < 1
    assert model.wv.add_unknown_words([["the", "music1", "the", "zorb"]], 1) == ["zorb"]
    assert topic_of(model.wv, model.wv["zorb"]) == "music"


def test_a_batch_agrees_with_single_words_and_no_own_row_is_used(wv, folder):
    wv.fit_memory(encoder=folder)
    examples = {
        "a": SENTENCE,
        "b": ["the music1 [MASK] b \ud800", "to b " + "the music2 " * 5_000] * 20,
        "c": [["the", "ocean1", 7, "c"]],
    }
    batch = copy.copy(wv).add_nonces(examples)
    for word, sentences in examples.items():
        np.testing.assert_allclose(wv.infer_nonce(word, sentences), batch[word], atol=1e-4)
    before = wv.infer_nonce("metal0", SENTENCE)
    wv["metal0"] = wv["music0"]
    np.testing.assert_allclose(unit(wv.infer_nonce("metal0", SENTENCE)), unit(before), atol=2e-3)


def test_a_saved_model_opens_without_the_extra_and_says_what_to_install(wv, folder, tmp_path):
    wv.fit_memory(encoder=folder)
    wv.save(path := str(tmp_path / "wv"))
    guess = KeyedVectors.load(path).infer_nonce("x", SENTENCE)
    np.testing.assert_array_equal(guess, wv.infer_nonce("x", SENTENCE))
    assert len(gensim.models.KeyedVectors.load(path)) == len(wv)
    code = f"""if True:
        import sys, pytest
        from gensim_fewshot import KeyedVectors
        kv = KeyedVectors.load({path!r})
        assert kv.most_similar("metal1") and "torch" not in sys.modules
        sys.modules["transformers"] = sys.modules["huggingface_hub"] = None
        with pytest.raises(ImportError, match=r"gensim-fewshot.encoder"):
            kv.add_nonce("x", {SENTENCE!r})
        kv.fit_memory(encoder=False)
        kv.add_nonce("x", {SENTENCE!r})
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_other_weights_in_the_folder_are_noticed(wv, folder, tmp_path):
    from gensim_fewshot.nonce import language_model

    wv.fit_memory(encoder=shutil.copytree(folder, tmp_path / "copy"))
    with (tmp_path / "copy" / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"abcd")
    language_model._load.cache_clear()  # as in another process
    with pytest.raises(ValueError, match="no longer holds the encoder"):
        copy.deepcopy(wv).add_nonce("x", SENTENCE)
    wv.fit_memory(encoder=folder)
    assert topic_of(wv, wv.add_nonce("x", SENTENCE)) == "metal"


def pickled(path):
    torch.save(
        transformers.BertForMaskedLM.from_pretrained(path).state_dict(), path / "pytorch_model.bin"
    )
    (path / "model.safetensors").unlink()


def headless(path):
    transformers.BertModel(transformers.BertConfig.from_pretrained(path)).save_pretrained(path)


def without_tokenizer(path):
    for file in path.glob("tokenizer*"):
        file.unlink()


def with_code(path):
    (path / "own.py").write_text(f"open({str(path / 'ran')!r}, 'w')")
    names = {"AutoConfig": "own.Config", "AutoModelForMaskedLM": "own.Model"}
    (path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": names}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (pickled, "safetensors"),
        (headless, "cannot fill in"),
        (with_code, "no code of its own"),
        (without_tokenizer, "tokenizer"),
    ],
)
def test_an_unsafe_or_useless_model_is_refused(wv, folder, tmp_path, spoil, message):
    spoil(path := shutil.copytree(folder, tmp_path / "copy"))
    with pytest.raises(ValueError, match=message):
        wv.fit_memory(encoder=path)
    assert "encoder" not in wv.fewshot_parts and not (path / "ran").exists()


def test_an_encoder_of_another_language_is_refused(folder):
    kv = KeyedVectors(4)
    kv.add_vectors([f"wort{i}" for i in range(50)], np.random.default_rng(0).normal(size=(50, 4)))
    with pytest.raises(ValueError, match="knows only 0 of the vectors' words"):
        kv.fit_memory(encoder=folder)
    kv.add_vectors(TOKENS[-12:], np.random.default_rng(1).normal(size=(12, 4)))
    assert "knows only 19% of the commonest words" in str(kv.fit_memory(encoder=folder))


def test_the_fit_command_takes_an_encoder(bare, folder, tmp_path):
    bare.save(path := str(tmp_path / "wv"))
    result = CliRunner().invoke(main, ["fit", path, "--encoder", str(folder), "-o", path + "2"])
    assert "guesses use the encoder" in result.output
    result = CliRunner().invoke(main, ["explain", path + "2", "x", SENTENCE, "--like", "metal5"])
    assert "encoder:     metal" in result.output
