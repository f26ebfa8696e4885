"""gensim's own `KeyedVectors` methods, the word2vec formats, and the annoy indexer."""

import copy
import tempfile

import gensim
import numpy as np
import pytest
from conftest import snapshot
from gensim.models.poincare import PoincareModel

from gensim_fewshot import AnnoyIndexer, KeyedVectors
from gensim_fewshot._util.linalg import unit


@pytest.fixture
def tiny():
    wv = KeyedVectors(3)
    wv.add_vectors(["a", "é", "c"], np.array([[1, 0, 0], [1, 1, 0], [0, -1, 0.5]]))
    return wv


def test_most_similar_is_right_after_each_kind_of_write(tiny):
    for write, nearest in [
        (lambda: tiny.add_vector("d", [9, 1, 0]), "d"),
        (lambda: tiny.add_vectors(["e", "f"], [[20, 1, 0], [0, 0, 1]]), "e"),
        (lambda: tiny.__setitem__("c", np.array([50, 0, 0])), "c"),
    ]:
        tiny.most_similar("a")
        write()
        assert tiny.most_similar("a", topn=1) == [(nearest, pytest.approx(unit(tiny[nearest])[0]))]


def test_appending_does_not_copy_the_matrix(wv):
    wv.add_vector("first", wv["the"])
    matrix = wv.vectors
    for i in range(50):
        wv[f"new{i}"] = wv["the"]
        wv.add_nonce(f"nonce{i}", "the ___ the metal1")
    assert np.shares_memory(matrix, wv.vectors)
    assert {len(values) for values in wv.expandos.values()} == {len(wv)}


def test_a_fetched_vector_survives_a_rewrite(tiny):
    tiny["a"], tiny["c"] = tiny["c"], tiny["a"]
    assert tiny["c"].tolist() == [1, 0, 0]


def test_a_write_never_reaches_a_copy(tiny):
    twin = copy.copy(tiny)
    tiny["a"], twin["c"], twin["new"] = np.ones((3, 3))
    assert (twin["a"][1], tiny["c"][0], "new" in tiny) == (0, 0, False)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, KeyedVectors.from_gensim])
def test_no_change_to_one_copy_reaches_another(tiny, duplicate):
    for first, second in [(tiny, duplicate(tiny)), (duplicate(tiny), tiny)]:
        before = snapshot(second), second.most_similar("a")
        first.vectors[2] += 7
        first.vectors *= 3
        first.unit_normalize_all()
        first.set_vecattr("a", "count", 9)
        assert (snapshot(second), second.most_similar("a")) == before


def test_a_shallow_copy_of_a_model_trains_alone(model, small):
    before = snapshot(model.wv), model.syn1neg.tobytes()
    twin = copy.copy(model)
    twin.wv.sort_by_descending_frequency()
    twin.train(small, total_examples=len(small), epochs=1)
    assert (snapshot(model.wv), model.syn1neg.tobytes()) == before


def rebind_twice(wv):
    for _ in range(2):  # the second array tends to get the first one's address
        wv.vectors = np.vstack([wv.vectors[:50], 9 * wv.vectors[50:]])


def edit_in_place(wv):
    wv.vectors[wv.key_to_index["metal2"]] *= 9
    wv.fill_norms(force=True)


def edit_as_gensim_does(wv):
    wv.vectors[60:] *= 9
    wv.norms = None


@pytest.mark.parametrize(
    "change",
    [
        rebind_twice,
        edit_in_place,
        edit_as_gensim_does,
        lambda wv: wv.add_vector("smelter", wv["music1"]),
        lambda wv: wv.add_vector("ZORB", wv["music1"]),
        lambda wv: wv.add_vector("metal2_metal3", wv["music1"]),
        lambda wv: wv.add_nonce("metal2", "the ___ the ocean1", replace=True),
        lambda wv: wv.add_unknown_words([["the", 7, "ocean1"]], min_count=1),
        lambda wv: wv.set_vecattr("metal2", "count", 10**7),
        lambda wv: setattr(wv, "fewshot_parts", {}),
        lambda wv: wv.smooth_rare({word: word[:5] for word in wv.index_to_key}, rare_count=500),
    ],
)
def test_results_do_not_depend_on_earlier_calls(wv, change):
    def results(each):
        sentences = ["the ___ zorb metal2 metal3", ["___", 7, "the"]]
        return [*each.infer_nonce("smelters", sentences), *each.most_similar("the", topn=None)]

    cold = copy.deepcopy(wv)
    results(wv)
    change(wv)
    change(cold)
    np.testing.assert_allclose(results(wv), results(copy.deepcopy(cold)), atol=1e-5)


@pytest.mark.parametrize("kind", [int, np.int64, float])
def test_an_unknown_number_is_not_read_as_a_row(kind):
    wv = KeyedVectors(2)
    wv.add_vectors(["a", "b"], [[1, 0], [0, 1]])
    assert 1 in wv and wv[1].tolist() == [0, 1]  # gensim's rule, while no key is a number
    wv.add_vectors([kind(100), kind(0)], [[1, 1], [2, 3]])
    for each in (wv, copy.deepcopy(wv)):
        assert 1 not in each and np.int32(2) not in each and each[0].tolist() == [2, 3]
        assert each.get_mean_vector([0, 1], pre_normalize=False).tolist() == [2, 3]
        assert each.vectors_for_all([1, 100]).index_to_key == [100]
        for call in (each.get_vector, each.most_similar, each.distances):
            with pytest.raises(KeyError):
                call(1)


def test_doc2vecs_integer_tags_are_found():
    documents = [gensim.models.doc2vec.TaggedDocument(["a", "b"], [tag]) for tag in (0, 1, "x")]
    tags = gensim.models.Doc2Vec(documents, min_count=1, vector_size=4).dv
    np.testing.assert_array_equal(KeyedVectors.from_gensim(tags)[1], tags[1])
    ours = KeyedVectors.from_gensim(tags)
    ours[1] = np.ones(4)
    assert 2 not in ours and len(ours) == 3


def test_a_matrix_taken_from_other_vectors_is_not_rewritten_by_them(tiny):
    other = copy.deepcopy(tiny)
    other.vectors = tiny.vectors[:]
    before = other.most_similar("a")
    tiny["c"] = 100 * tiny["a"]
    assert other.most_similar("a") == before


def test_poincare_vectors_are_refused(tmp_path):
    model = PoincareModel([("a", "b"), ("b", "c"), ("c", "d")], size=2, negative=1)
    for each in (model, model.kv):
        each.save(str(tmp_path / "saved"))
        with pytest.raises(ValueError, match="Poincaré"):
            KeyedVectors.from_gensim(each)
        with pytest.raises(ValueError, match="Poincaré"):
            KeyedVectors.load(tmp_path / "saved")


def test_a_vocabulary_file_is_utf8_whatever_the_vectors_are(tmp_path):
    (tmp_path / "vectors").write_text("2 1\ncafé 1\ntea 2\n", encoding="latin-1")
    (tmp_path / "counts").write_text("café 7\ntea 5\n", encoding="utf-8")
    wv = KeyedVectors.load_word2vec_format(
        tmp_path / "vectors", tmp_path / "counts", encoding="latin-1"
    )
    assert wv.get_vecattr("café", "count") == 7


def test_odd_keys_round_trip_through_an_open_temporary_file(tiny):
    tiny.add_vectors(["\t", "a\t", "\r", ""], np.ones((4, 3)))
    with tempfile.NamedTemporaryFile() as file:
        tiny.save_word2vec_format(file.name)
        assert file.read().startswith(b"7 3")
        assert KeyedVectors.load_word2vec_format(file.name).index_to_key == tiny.index_to_key


def test_repeated_keys_and_extras(tiny):
    assert tiny.add_vector("a", [5, 5, 5]) == 0 and tiny["a"].tolist() == [1, 0, 0]
    tiny.add_vectors(["x", "x"], [[1, 2, 3], [4, 5, 6]], extras={"tag": np.array([7, 8])})
    assert (len(tiny), tiny["x"][0], tiny.get_vecattr("x", "tag")) == (4, 1, 7)


@pytest.mark.parametrize(
    "bad", [[[1, 2, 3], [1, 2]], [[1, 2], [3, 4]], [[1, 2, 3], [np.nan, 0, 0]], [[1, 2, 3]]]
)
def test_a_bad_vector_is_refused_whole(tiny, bad):
    before = snapshot(tiny)
    with pytest.raises(ValueError):
        tiny.add_vectors(["x", "y"], bad)
    assert snapshot(tiny) == before


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_zero_row_never_gives_nan(tiny):
    tiny["pad"] = np.zeros(3)
    results = [tiny.most_similar(key, topn=None) for key in ("a", "pad")]
    results += [tiny.distances("a"), tiny.distances("pad"), tiny.get_normed_vectors()]
    results += [tiny.get_mean_vector(["a", "pad"]), tiny.infer_nonce("x", "a pad x")]
    tiny.unit_normalize_all()
    assert all(np.isfinite(each).all() for each in [*results, tiny.vectors])


def test_preallocated_rows_fill_in_order_and_stay_out_of_results(tmp_path):
    wv = KeyedVectors(2, count=5)
    assert [wv.add_vector(key, vector) for key, vector in [("a", [1, 0]), ("b", [-1, 1])]] == [0, 1]
    assert [key for key, _ in wv.most_similar("a")] == ["b"]
    wv.add_nonce("c", "a c")
    wv.save_word2vec_format(tmp_path / "out")
    assert KeyedVectors.load_word2vec_format(tmp_path / "out").index_to_key == ["a", "b", "c"]


def test_from_gensim_never_changes_the_original(wv, tmp_path):
    wv.save(tmp_path / "wv")
    stock = gensim.models.KeyedVectors.load(str(tmp_path / "wv"))
    before, ours = snapshot(stock), KeyedVectors.from_gensim(stock)
    ours["the"] = ours["to"]
    ours.add_nonce("blick", "the blick the metal1")
    assert snapshot(stock) == before and stock.vectors.flags.writeable
    wv.save(tmp_path / "wv", sep_limit=0)
    mapped = gensim.models.KeyedVectors.load(str(tmp_path / "wv"), mmap="r")
    assert np.shares_memory(KeyedVectors.from_gensim(mapped).vectors, mapped.vectors)


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_format_is_byte_for_byte_gensims(wv, tmp_path, binary):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    wv.save_word2vec_format(ours, tmp_path / "counts", binary=binary)
    gensim.models.KeyedVectors.save_word2vec_format(wv, str(theirs), binary=binary)
    assert ours.read_bytes() == theirs.read_bytes()
    back = KeyedVectors.load_word2vec_format(ours, tmp_path / "counts", binary=binary)
    np.testing.assert_array_equal(back.vectors, wv.vectors)
    np.testing.assert_array_equal(back.expandos["count"], wv.expandos["count"])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.rstrip(),
    ],
)
def test_text_vectors_as_people_save_them(tiny, tmp_path, change, header):
    tiny.save_word2vec_format(path := tmp_path / "vectors", write_header=header)
    path.write_bytes(change(path.read_bytes()))
    assert (
        snapshot(KeyedVectors.load_word2vec_format(path, no_header=not header))[:3]
        == snapshot(tiny)[:3]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 2\na 1 2\ncaf\xe9 3 4\n", r"vectors, line 3"),
        (b"2 2\na 1 2\nb 3\n", "line 3: expected a word and 2 numbers"),
        (b"2 2\na 1 2\nb 3 4 5\n", "line 3"),
        (b"1 2\na 1,5 2,5\n", "line 2"),
        (b"1 2\na 1 2\nb 3 4\n", "more than the 1 vectors"),
        (b"a 1 2\n", "no_header=True"),
        (b"", "is empty"),
        (b"99999999999999 300\n", "limits"),
    ],
)
def test_bad_vector_files_name_the_cause(tmp_path, content, message):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        KeyedVectors.load_word2vec_format(path)


def test_duplicate_and_spaced_keys_in_a_file(tmp_path):
    (path := tmp_path / "vectors").write_text("3 2\na 1 2\na 3 4\n. . 5 6\n")
    wv = KeyedVectors.load_word2vec_format(path)
    assert (wv.index_to_key, wv.vectors.tolist()) == (["a", ". ."], [[1, 2], [5, 6]])


def test_a_key_with_a_space_is_refused_before_anything_is_written(tiny, tmp_path):
    tiny["new york"] = np.ones(3)
    with pytest.raises(ValueError, match="new york"):
        tiny.save_word2vec_format(tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("binary", [False, True])
def test_intersect_takes_vectors_and_locks_them(model, small, tmp_path, binary):
    other = KeyedVectors(model.vector_size)
    other.add_vectors(["metal1", "elsewhere"], np.ones((2, model.vector_size)))
    other.save_word2vec_format(tmp_path / "other", binary=binary)
    model.wv.intersect_word2vec_format(tmp_path / "other", binary=binary)
    before = model.wv["metal2"]
    model.train(small, total_examples=len(small), epochs=1)
    assert (model.wv["metal1"] == 1).all() and (model.wv["metal2"] != before).any()
    assert "elsewhere" not in model.wv


def test_annoy_indexer_follows_additions_rewrites_and_training(model, small):
    pytest.importorskip("annoy")
    wv, indexer = model.wv, AnnoyIndexer(model, num_trees=200)

    def check(word):
        exact, found = wv.most_similar(word, topn=5), wv.most_similar(word, topn=5, indexer=indexer)
        assert found == [(key, pytest.approx(score, abs=1e-5)) for key, score in exact]

    check("metal1")
    wv["twin"] = wv["metal1"] * 2
    check("metal1")
    wv["twin"], wv["music3"] = wv["ocean1"], wv["metal1"]
    for word in ["metal1", "ocean1", "music2"]:
        check(word)
    model.train(small, total_examples=len(small), epochs=5)
    check("metal1")
    assert wv.most_similar("the", restrict_vocab=5, indexer=indexer) == wv.most_similar(
        "the", restrict_vocab=5
    )


def test_later_extras_are_not_cut_to_fit_the_first():
    kv = KeyedVectors(2)
    kv.add_vectors(["a"], [[1, 0]], extras={"tag": ["NN"], "weight": [1], "count": [3]})
    kv.add_vectors(["b"], [[0, 1]], extras={"tag": ["VERB"], "weight": [0.5], "count": ["2"]})
    assert [kv.get_vecattr("b", name) for name in ("tag", "weight")] == ["VERB", 0.5]
    assert kv.expandos["count"].dtype.kind == "i"


def test_sorting_makes_no_words_of_unused_rows():
    kv = KeyedVectors(2, 5)
    kv.add_vectors(["a", "b"], np.eye(2), extras={"count": [3, 5]})
    kv.sort_by_descending_frequency()
    assert kv.key_to_index == {"b": 0, "a": 1} and kv["b"].tolist() == [0, 1]
