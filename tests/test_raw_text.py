"""Corpora as people have them: strings, tables, folders and other encodings."""

import csv
import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import PLAIN, write_corpus
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import BrownClusters, KeyedVectors, MemoryCallback, TextFiles, Word2Vec
from gensim_fewshot.corpus import sources
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.errors import CorpusError, NoColumnError

QUICK = {"vector_size": 8, "min_count": 1, "workers": 1, "epochs": 2, **PLAIN}
TEXTS = ['Good, "very" good.', "Café; two\nlines", "x\ty"]


def read(corpus, lowercase=True):
    return [" ".join(each) for each in EncodedCorpus(sources.Source(corpus, lowercase))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('electronics,negative,"After a week!" It', "electronics negative after a week|it"),
        (
            "Dr. Oz saw E. coli, e.g. in the U.S. Fine. Bye",
            "dr oz saw e coli e.g in the u.s fine|bye",
        ),
        (
            "Don\u2019t pay $1,000.50 for COVID-19 — ever... ok",
            "don't pay 1,000.50 for covid-19 ever|ok",
        ),
        ("#Tea @bob ❤️👩\u200d👧 ©", "#tea @bob ❤️ 👩\u200d👧"),
        ("İzmir ΟΔΟΣ نمی\u200cپرد", "izmir οδος نمی\u200cپرد"),
        ("किताब है। ठीक", "किताब है|ठीक"),
        ("我喜欢。テレビを", "我 喜 欢|テレビ を"),
        ("喜欢 #東京", "喜 欢 #東京"),
        ("?! ...", ""),
    ],
)
def test_sentences_and_words(text, expected):
    assert "|".join(read([text])) == expected


@given(st.lists(st.text(st.sampled_from([*"aB .!\n'-é我\ud800"]), max_size=30), max_size=6))
def test_texts_are_read_apart_and_however_they_are_batched(texts):
    apart = [sentence for text in texts for sentence in read([text])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "_CHARACTERS", 5)
        assert read(texts) == apart and all(apart)


def test_raw_text_trains_as_its_tokens_do(small, tmp_path):
    sentences = [" ".join(each).capitalize() + "." for each in small]
    texts = pd.Series([None, *map(" ".join, zip(sentences[::2], sentences[1::2], strict=True))])
    raw = Word2Vec.from_texts(iter(texts), **QUICK)
    ready = Word2Vec(corpus_file=write_corpus(tmp_path / "text", small), **QUICK)
    assert raw.wv.index_to_key == ready.wv.index_to_key
    np.testing.assert_array_equal(raw.wv.vectors, ready.wv.vectors)


@pytest.mark.parametrize("lowercase", [True, False])
def test_a_model_reads_later_text_alike(lowercase, tmp_path):
    Word2Vec.from_texts(["one, two."], lowercase, **QUICK).save(tmp_path / "model")
    model, zorb = Word2Vec.load(tmp_path / "model"), "zorb" if lowercase else "Zorb"
    assert KeyedVectors.from_gensim(model).tokenize("One Zorb!") == ["one", zorb]
    model.build_vocab(more := ["(Zorb) one. two", None], update=True)
    assert set(model.wv.index_to_key) == {"one", "two", zorb}
    assert model.train(more, total_examples=2, epochs=1)[1] == 3
    assert model.train([["(Zorb)", "one"]], total_examples=1, epochs=1)[1] == 2


def test_a_hooked_subclass_and_a_pruned_vocabulary_read_raw_text():
    class Hooked(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            self.seen = sentences
            return super()._do_train_job(sentences, alpha, inits)

    assert Hooked.from_texts(["A cat. Dog"], max_vocab_size=9, **QUICK).seen == [
        ["a", "cat"],
        ["dog"],
    ]


def test_every_form_of_a_corpus(tmp_path):
    (folder := tmp_path / "texts [1]" / "deep").mkdir(parents=True)
    paths = [folder.parent / "a.txt", folder / "b.txt.gz"]
    paths[0].write_text("One two")
    paths[1].write_bytes(gzip.compress(b"\xef\xbb\xbfthree"))
    (folder / ".DS_Store").write_bytes(b"\xff")
    texts = ["One two", "three"]
    for corpus in [
        paths,
        folder.parent,
        str(tmp_path / "**" / "*.txt*"),
        TextFiles(map(str, paths)),
        np.array(texts),
        pd.Series([pd.NA, *texts], dtype="string"),
        pd.DataFrame({"text": [*texts, np.nan]}),
        [["one", "two"], np.nan, ("three",)],
    ]:
        assert list(filter(None, read(corpus))) == ["one two", "three"]
    for names in (list(map(str, paths)), iter(paths)):
        model = Word2Vec(corpus_file=names, **QUICK)
        assert (set(model.wv.index_to_key), model.corpus_count) == ({"One", "two", "three"}, 2)
    with pytest.raises(CorpusError, match="names a file"):
        read(list(map(str, paths)))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (pd.DataFrame({"stars": [1], "review": ["a"]}), "'stars', 'review'"),
        (["a b", ["a"]], "starts with strings"),
        ("We love tea.", "put it in a list"),
        (5, "not 5"),
    ],
)
def test_wrong_corpora(corpus, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Word2Vec.from_texts(corpus)


def test_strings_work_wherever_a_corpus_does(wv, small):
    texts = pd.Series([None] + [" ".join(each).title() + "!" for each in small])
    assert wv.fit_memory(texts).tokens == 12 * len(small)
    assert wv.refit_rare(texts, rare_count=40).changed > 0
    assert set(BrownClusters.fit(texts, 4)) == {word for each in small for word in each}
    model = Word2Vec(small, callbacks=[MemoryCallback(texts)], **QUICK)
    assert model.wv.fewshot_parts["text"]["settings"]["tokens"] == 12 * len(small)
    with pytest.raises(CorpusError, match="from_texts"):
        Word2Vec(texts)


@pytest.mark.parametrize(
    ("name", "delimiter", "encoding", "above"),
    [
        ("a.csv", ",", "utf-8", ""),
        ("a.CSV", ";", "cp1252", "sep=;\r\n"),
        ("a.csv", ",", "utf-8-sig", "Reviews, 2024\n\n"),
        ("a.tsv", "\t", "utf-16", ""),
    ],
)
def test_delimited_files(name, delimiter, encoding, above, tmp_path):
    with open(path := tmp_path / name, "w", encoding=encoding, newline="") as file:
        file.write(above)
        rows = [["id", " Text", "n"], *([1, text, 2] for text in [*TEXTS, ""]), []]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    encoding = encoding.removesuffix("-sig")
    assert list(TextFiles(path, "text", encoding)) == [*TEXTS, None]


def test_other_tables(tmp_path):
    (tsv := tmp_path / "a.tsv").write_text('pos\t"Good" book\nneg\t"Bad\n')
    assert list(TextFiles(tsv, 2)) == ['"Good" book', '"Bad']
    lines = "\n".join(json.dumps(each) for each in [{"id": 1}, {"items": [1, 2]}, {"items": [3]}])
    with zipfile.ZipFile(path := tmp_path / "a.jsonl.zip", "w") as archive:
        archive.writestr("a.jsonl", lines)
        archive.writestr("__MACOSX/._a.jsonl", "")
    assert set(Word2Vec(corpus_file=TextFiles(path, "items"), **QUICK).wv.index_to_key) == {1, 2, 3}


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", b"id,text\n1,a\n", None, "columns 'id', 'text'"),
        ("a.jsonl", b'{"id": 1, "text": "a"}', None, "columns 'id', 'text'"),
        ("a.csv", b"id;text\n1;a\n", "body", "no column 'body'.*'id', 'text'"),
        ("a.jsonl", b'{"text": "a"}', "body", "no column 'body'"),
        ("a.csv", b"id,text\n1,a\n2,a, b\n", "text", "line 3: it has 3 cells"),
        ("a.csv", b'id,text\n1,"a\n2,b\n', "text", "line 2"),
        ("a.csv", b"text,text\na,b\n", "text", "two columns"),
        ("a.csv", b"id,text\n1,caf\xe9\n", "text", "line 2.*encoding="),
        ("a.jsonl", b'{"text": "a"}\n[', "text", "line 2"),
        ("a.csv", b"", "text", "empty"),
        ("a.csv", b"good;1\nbad;0\nunlabelled\n", 1, "a header"),
        ("a.csv", b"id,body\n1,text\n2,more\n", "text", "no column 'text'"),
        ("a.jsonl", b'{"text": {"en": "a"}}', "text", "an object"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16-le"), "text", "encoding="),
    ],
)
def test_bad_tables_name_their_fault(name, content, column, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NoColumnError if column is None else ValueError, match=message):
        read(TextFiles(tmp_path / name, column))


@pytest.mark.parametrize(
    ("name", "content", "column", "expected"),
    [
        ("a.csv", '2,"a\nb",x\n1,c,y\n', 2, ["a\nb", "c"]),
        ("a.csv", ",0,1\n0,x,a\n", 1, ["a"]),
        ("a.csv", 'text\na\n""\nb\n', "text", ["a", None, "b"]),
        ("a.tsv", 'id\ttext\n1\t"Great\n2\tthe 12"\n', "text", ['"Great', 'the 12"']),
        ("a.tsv", 'id\ttext\n1\t"a\n""b"""\n', "text", ['a\n"b"']),
        ("a.tsv", 'id\ttext\n1\t"a\n\tindented"\n', "text", ["a\n\tindented"]),
        ("a.tsv", 'id\ttext\n1\t"a\nb\tc"\n2\t"d\ne"\n', "text", ["a\nb\tc", "d\ne"]),
        ("a.tsv", 'id\ttext\n1\t"a\tb\nc"\n2\td\n', "text", ["a\tb\nc", "d"]),
        ("a.tsv", 'id\ttext\tn\n1\t"a\nb\tc"\t5\n', "text", ["a\nb\tc"]),
        ("a.tsv", 'id\ttext\n1\t"a\n2\n3\tb"\n4\n', "text", ['"a', None, 'b"', None]),
        ("a.tsv", 'Title\n \nid\ttext\n1\t"a\tb\nc"\n', "text", ["a\tb\nc"]),
        ("a.tsv", '"id"\t"text"\n' + '"1"\t"a\nb"\n' * 30, "text", ["a\nb"] * 30),
        ("a.csv", "text\ngood\nslow; but fine\n", "text", ["good", "slow; but fine"]),
        ("a.tsv", "text\ngood\nyes, really\n", "text", ["good", "yes, really"]),
        ("a.csv", "slow; but fine\ngood\nbad\n", 1, ["slow; but fine", "good", "bad"]),
        ("a.csv", "good;1\n \nbad;0\n", 1, ["good", None, "bad"]),
        ("a.tsv", '"id"\t"text"\n1\t"Hi" he said\n', "text", ['"Hi" he said']),
        ("a.tsv", 'id\ttext\n1\t"a\n2\tb"\n3\t"c\n\td"\n', "text", ['"a', 'b"', '"c', 'd"']),
    ],
)
def test_tables_that_could_be_misread(name, content, column, expected, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "archive.zip", "w") as archive:
        archive.writestr(name, content)
    assert list(TextFiles(path, column)) == expected


def test_an_empty_part_of_a_table_is_passed_over(tmp_path):
    (tmp_path / "0.jsonl").touch()
    (tmp_path / "1.jsonl").write_text('{"text": "a b"}')
    assert list(TextFiles(tmp_path, "text")) == ["a b"]
    with pytest.raises(ValueError, match="empty"):
        list(TextFiles([tmp_path / "0.jsonl"] * 2, "text"))


def test_an_iterator_of_names_is_read_by_each_call(tmp_path):
    (tmp_path / "a.txt").write_text("a b c\n" * 9)
    model = Word2Vec(**QUICK, sample=0)
    model.build_vocab(corpus_file=tmp_path.glob("*.txt"))
    assert model.train(corpus_file=tmp_path.glob("*.txt"), epochs=1) == (27, 27)


def test_a_model_of_raw_text_keeps_the_first_sentence_of_any_iterator():
    class Once:
        rest = iter([["first"], ["second"]])

        def __iter__(self):
            return self

        def __next__(self):
            return next(self.rest)

    model = Word2Vec.from_texts(["a dog"], **QUICK)
    model.build_vocab(Once(), update=True)
    assert "first" in model.wv and "second" in model.wv


def test_a_file_of_terms_is_not_taken_for_a_term(wv, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "terms.txt").write_text("zorb\n")
    with pytest.raises(FileNotFoundError, match="in a list"):
        wv.add_unknown_words(["metal1 zorb metal2"], words="trems.txt")
    assert wv.add_unknown_words(["metal1 zorb metal2"], words="~/terms.txt") == ["zorb"]


def test_raw_text_trains_an_added_word_in_any_case(tmp_path):
    model = Word2Vec.from_texts([10, "a dog in a house"], **QUICK, sample=0)
    guess = model.wv.add_nonce("Zorbia", "a dog in Zorbia")
    (path := tmp_path / "more").write_text("A dog in Zorbia. " * 9)
    model.build_vocab(path, update=True)
    model.train(path, epochs=1)
    assert "10" in model.wv and "zorbia" not in model.wv
    assert not np.array_equal(model.wv["Zorbia"], guess)
