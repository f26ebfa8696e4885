"""The command line, and the evaluation that it offers."""

import json
import os
import subprocess
import sys

import gensim
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import learned, snapshot

from gensim_fewshot import KeyedVectors
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.cli import main
from gensim_fewshot.evaluation import fewshot

RUNNER = CliRunner()
RUNNER.mix_stderr = False  # the default from click 8.2
SENTENCE = "The Blick, the metal1, the metal2."


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, *more):
    result = RUNNER.invoke(main, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def test_every_command_in_a_chain_on_windows_text(corpus_file, tmp_path):
    (tmp_path / "text").write_text(corpus_file.read_text(), encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "news").write_text(
        "The Flum, the music1.\nA flum, the music2!", encoding="utf-8-sig", newline="\r\n"
    )
    trained = run("train text -o m --sg --plain --vector-size 24 --min-count 1 --json")
    assert trained["tokens"] == 480_000
    fitted = run("fit m --corpus text -o fitted --json")
    assert fitted["adapter"] and fitted["after"]["mrr"] > fitted["before"]["mrr"]
    assert "read 5 known tokens" in run("fit fitted --corpus news -o fitted --overwrite")
    assert run("add fitted -o one --json blick", SENTENCE)["added"] == ["blick"]
    assert run("add one --corpus news -o two --json")["added"] == ["flum"]
    assert run("cluster text --clusters 18 -o paths --json")["clusters"] == 18
    assert run("smooth two --clusters paths --rare-count 50 -o three --json")["changed"] > 0
    assert "changed" in run("refit three --corpus text --rare-count 50 -o three --overwrite")
    assert run("similar three Flum --json")[0][0].startswith("music")
    assert "\tmetal" in run("similar three blick")
    assert run("explain three zorb --json", "the zorb the ocean1")["confidence"] > 0
    assert "learned, context" in run("evaluate three --corpus text --plot plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert len(gensim.models.Word2Vec.load("three").syn1neg) == trained["words"] + 2


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz", "v.kv", "glove"])
def test_every_vector_format_is_read_and_written(wv, name):
    wv.save_word2vec_format("glove", write_header=False)
    run(f"add glove -o {name} --overwrite blick", SENTENCE)
    assert run(f"similar {name} blick --json")[0][0].startswith("metal")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add m blick blick -o m", "--overwrite"),
        ("train text -o m", "m already exists"),
        ("train text -o empty", "empty already exists"),
        ("train text -o gone", "gone.wv.vectors.npy already exists"),
        ("cluster text -o gone", "gone.bigrams.npz already exists"),
        ("cluster text -o locked --overwrite", "read-only"),
        ("fit m --corpus text -o latin", "--overwrite"),
        ("smooth m --clusters text -o latin", "--overwrite"),
        ("refit m --corpus text -o latin", "--overwrite"),
        ("evaluate m --corpus text --plot old.png", "--overwrite"),
        ("add m -o out", "either"),
        ("add m blick elsewhere -o out", "none of its sentences"),
        ("add m blick blick -o missing/out", "does not exist"),
        ("similar m qqq", "not in m"),
        ("similar missing the", "missing"),
        ("similar text the", "line 1"),
        ("similar empty the", "empty"),
        ("train text -o out", "--min-count"),
        ("train missing -o out", "missing"),
        ("train latin -o out", "line 1"),
        ("fit m --corpus text -o out.bin", "lose the fit"),
        ("add m blick blick --min-count 2 -o out", "need a --corpus"),
        ("add m --corpus text --replace -o out", "one WORD"),
        ("evaluate m --corpus text", "too small"),
        ("evaluate m --corpus text --shots 77", "77 times"),
        ("evaluate m --corpus text --plot plot.xyz", ".png"),
    ],
)
def test_errors_are_one_line_and_write_nothing(model, tmp_path, line, message):
    model.save("m")
    for name, content in {"text": b"the metal1 to\n", "latin": b"caf\xe9", "empty": b""}.items():
        (tmp_path / name).write_bytes(content)
    for name in ["gone.wv.vectors.npy", "gone.bigrams.npz", "old.png"]:
        (tmp_path / name).touch()
    (tmp_path / "locked").touch(0o444)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = RUNNER.invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code and message in result.stderr and result.stderr.count("\n") == 1
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "similar m metal1",
        "explain m blick blick",
        "add m blick blick -o out",
        "fit m --corpus m -o out",
        "smooth m --clusters m -o out",
        "refit m --corpus m -o out",
        "evaluate m --corpus m",
    ],
)
@pytest.mark.parametrize("protocol", [0, 4])
def test_a_file_that_names_code_needs_trust(wv, line, protocol):
    wv.note = sorted
    wv.save("m", pickle_protocol=protocol)
    refused, trusted = (RUNNER.invoke(main, line.split() + x) for x in ([], ["--trusted"]))
    assert refused.exit_code == 1 and "sorted" in refused.stderr and "--trusted" in refused.stderr
    assert "sorted" not in trusted.stderr and trusted.exit_code != 2


def test_other_files_and_devices_need_no_overwrite(wv, tmp_path):
    wv.save("m.v2", sep_limit=0)
    for output in ["m", os.devnull]:
        assert run(f"add m.v2 -o {output} --json blick", SENTENCE)["added"] == ["blick"]


def test_a_model_named_bin_stays_a_model(model):
    model.save("model.bin")
    run("add model.bin -o model.bin --overwrite blick", SENTENCE)
    assert "blick" in gensim.models.Word2Vec.load("model.bin").wv


def test_control_characters_in_words_stay_text():
    wv = KeyedVectors(2)
    wv.add_vectors(["a", "\x1b[2Jb"], [[1, 0], [1, 1]])
    wv.save("wv")
    assert "\\x1b[2Jb" in run("similar wv a")


def test_help_does_not_import_the_library():
    program = (
        "import sys, gensim_fewshot.cli; assert not {'gensim', 'numba', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_demo():
    near = dict(line.split(" is near: ") for line in run("demo").splitlines() if "near:" in line)
    near = {word.strip(): set(others.split(", ")) for word, others in near.items()}
    assert len(near) == 8 and near["southern"] & {"northern", "western", "eastern"}
    assert near["seven"] & {"three", "four", "five", "six", "eight"}


def test_self_evaluation_hides_its_words_and_changes_nothing(wv, corpus, monkeypatch):
    fits, fit = [], fewshot.fit_text
    monkeypatch.setattr(
        fewshot, "fit_text", lambda *args: fits.append((args[0], *fit(*args))) or fits[0][1:]
    )
    before, adapter = snapshot(wv), learned(wv, "adapter")
    report = wv.evaluate_fewshot(corpus, words=50)
    assert snapshot(wv) == before and learned(wv, "adapter") is adapter
    [(space, fitted, _)], rows = fits, [wv.key_to_index[word] for word in report.words]
    assert (
        len(rows) == 50
        and not space.shares[rows].any()
        and not np.isin(rows, fitted["memory"].arrays["rows"]).any()
    )
    ranks = {(score.method, score.shots): score.median_rank for score in report.scores}
    assert len(ranks) == 25 and ranks["learned, context", 4] < ranks["additive", 4] < len(wv) / 8


def test_benchmark_scorers(wv, tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
        return tmp_path / name

    nonce = wv.evaluate_nonce(
        write("n", "# note", "metal9\t___ metal1", "", "music9\tqqq ___", "qqq\t___ the")
    )
    cosines = unit(wv.vectors) @ unit(wv.infer_nonce("metal9", "___ metal1"))
    rank = 1 + np.sum(cosines > cosines[wv.key_to_index["metal9"]])
    assert (nonce.ranks.tolist(), nonce.skipped) == ([rank, len(wv)], 1)

    items = [
        f"1\tthe ___ the metal1 @@ no slot\tmetal2,qqq,music2\t{ratings}"
        for ratings in ("5,3,1", "1,3,5")
    ]
    assert wv.evaluate_chimeras(write("c", *items)).values.tolist() == pytest.approx([1, -1])

    pairs = write("p", "metal2\tblick\t9", "music2\tblick\t1", "qqq\tblick\t5")
    contexts = write("s", "blick\tthe blick the metal1", "blick\tthe blick the music1")
    assert wv.evaluate_crw(pairs, contexts, shots=[1], draws=2).values.tolist() == pytest.approx(
        [1, -1]
    )
    uneven = write("u", "metal2\tblick\t9", "music2\tdax\t1")
    assert "1 short of sentences" in str(wv.evaluate_crw(uneven, contexts, shots=[1], draws=2))
    with pytest.raises(ValueError, match="too few sentences"):
        wv.evaluate_crw(pairs, contexts)
    with pytest.raises(ValueError, match="line 1"):
        wv.evaluate_chimeras(pairs)


def test_a_read_only_install_still_works():
    """With nowhere to keep compiled kernels, they are compiled in memory."""
    program = (
        "from numba.core import caching; caching.CacheImpl._locator_classes.clear();"
        "from gensim_fewshot import KeyedVectors; wv = KeyedVectors(2);"
        "wv.add_vectors(['a', 'b'], [[1, 0], [0, 1]]); wv.add_nonce('c', 'a c')"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_word_vectors_do_not_replace_the_richer_model_that_they_came_from(small, tmp_path):
    model = gensim.models.FastText(small, bucket=100, vector_size=8, epochs=1)
    gensim.models.fasttext.save_facebook_model(model, "ft.bin")
    model.save("ft.model")
    model.wv.save("ft.kv")
    for file in list(tmp_path.iterdir()):
        before, line = file.read_bytes(), f"add {file.name} -o {file.name} --overwrite blick"
        assert "whole model" in RUNNER.invoke(main, [*line.split(), SENTENCE]).stderr
        assert file.read_bytes() == before


def refused(line):
    result = RUNNER.invoke(main, line.split())
    assert result.exit_code == 1
    return result.stderr


def test_tables_raw_text_and_term_lists(tmp_path):
    rows = 'id,text\n1,"Café, the stem cell. Good!"\n2,"Good stem cells, the café."\n'
    (tmp_path / "a.csv").write_text(rows, "cp1252")
    train = "train *.csv -o m --overwrite --min-count 1 --plain"
    assert "--encoding" in refused(train)
    assert "'id', 'text'. Pass --column" in refused(train := f"{train} --encoding cp1252")
    assert "pass --raw" in RUNNER.invoke(main, f"{train} --column text".split()).stderr
    assert run(f"{train} --column text --raw --json") == {"words": 6, "tokens": 10}
    (tmp_path / "terms").write_text("stem cell\n")
    add = "add m --corpus a.csv --column text --encoding cp1252 --words terms -o n --json"
    assert run(add)["added"] == ["stem_cell"]
    assert run("similar n", "Stem Cell") == run("similar n stem_cell")
    assert "1 sentence(s) used, 1 skipped" in run("add m -o o zorb", "good zorbs", "good")


def test_integer_ids(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"ids": [5, 6, 7]}\n')
    run("train a.jsonl --column ids -o m --min-count 1 --plain")
    assert run("add m -o n --json 0", "5 0 6")["added"] == [0]
    assert {key for key, _ in run("similar n 5 --json")} == {0, 6, 7}


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (b"2 1\nsun 1\ncaf\xc3 2\n", "--unicode-errors replace"),
        (b"2 1\nsun 1\ncaf\xe9 2\n", "--model-encoding latin-1"),
        (b"2 1\nsun 1\na 2\nb 3\n", "--limit 2"),
    ],
)
def test_the_remedy_that_an_error_names_works(content, remedy, tmp_path):
    (tmp_path / "v").write_bytes(content)
    assert remedy in refused("similar v sun")
    assert len(run(f"similar v sun --json {remedy}")) == 1
