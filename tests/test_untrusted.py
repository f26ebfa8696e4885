"""A model's file runs no code, and all that gensim writes still opens."""

import collections
import datetime
import io
import pickle
import uuid
from pathlib import Path, PureWindowsPath

import gensim
import numpy as np
import pytest
from gensim.test.utils import common_texts, datapath
from scipy import sparse

from gensim_fewshot import BrownClusters, KeyedVectors, Word2Vec
from gensim_fewshot.files.unpickling import unpickle

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


class Call:
    """Pickles as a call, and then the setting of a state."""

    def __init__(self, function, *args, state=None):
        self.recipe = function, args, state

    def __reduce__(self):
        return self.recipe


@pytest.fixture
def trap(tmp_path):
    yield Call(open, str(tmp_path / "ran"), "w")
    assert not (tmp_path / "ran").exists()


def stock_vectors(**attributes):
    wv = gensim.models.KeyedVectors(2)
    wv.add_vectors(["a", "b"], [[1, 2], [3, 4]])
    vars(wv).update(attributes)
    return wv


def load(thing, protocol=4, **options):
    data = thing if isinstance(thing, bytes) else pickle.dumps(thing, protocol)
    return KeyedVectors.load(io.BytesIO(data), **options)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_another_name_is_refused_by_name(trap, protocol):
    with pytest.raises(ValueError, match=r"io\.open.*trusted=True") as caught:
        load(stock_vectors(note=trap), protocol)
    assert "damaged" not in str(caught.value)


def test_a_trusted_file_may_name_anything():
    assert load(stock_vectors(note=Call(sorted, "ba")), trusted=True).note == ["a", "b"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_plain_values_come_back_as_they_were(protocol):
    values = [
        {np.int64(1): np.float32(2), np.str_("k"): np.bool_(True), (1, Path("a")): {Path("b")}},
        [b"", b"\xff", bytearray(b"a"), range(3), 1j, frozenset("a"), hash, np.float64],
        [PureWindowsPath("C:/a"), uuid.UUID(int=7), np.datetime64("2020-01-02")],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))],
        [collections.Counter("aab"), collections.OrderedDict(a=Path("a"))],
        collections.defaultdict(int, a=Path("a")),
        np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
        np.array([np.arange(2), np.arange(3)], object),
        np.array([(1, "a")], [("n", "i4"), ("s", "U2")]),
    ]
    data = pickle.dumps(values, protocol)
    assert repr(unpickle(io.BytesIO(data), False)) == repr(pickle.loads(data))


def test_shared_and_circular_references_survive():
    wv = stock_vectors(loop=[np.ones(1)])
    wv.loop += [wv, wv.loop, wv.vectors]
    back = load(wv)
    assert back.loop[1] is back and back.loop[2] is back.loop and back.loop[3] is back.vectors


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
def test_random_generators_go_on_where_they_were(kind, bits):
    (random := kind(getattr(np.random, bits)(5))).random()
    assert load(stock_vectors(random=random)).random.random() == random.random()


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "Doc2Vec"])
def test_gensims_models_open(tmp_path, name, protocol):
    text, options = common_texts, {"bucket": 10} if name == "FastText" else {}
    if name == "Doc2Vec":
        text = [gensim.models.doc2vec.TaggedDocument(each, [each[0]]) for each in text]
    stock = getattr(gensim.models, name)(text, vector_size=4, min_count=1, hs=1, **options)
    stock.save(str(tmp_path / "m"), sep_limit=45, pickle_protocol=protocol)
    np.testing.assert_allclose(KeyedVectors.load(tmp_path / "m").vectors, stock.wv.vectors)


@pytest.mark.parametrize(
    "path",
    [
        *sorted(Path(datapath("old_w2v_models")).glob("w2v_[123]*.mdl")),
        datapath("word2vec_old_sep"),
    ],
    ids=lambda path: Path(path).name,
)
def test_old_models_open_as_in_gensim(path):
    ours, stock = Word2Vec.load(path), gensim.models.Word2Vec.load(str(path))
    assert ours.wv.key_to_index == stock.wv.key_to_index
    assert ours.random.random() == stock.random.random()
    np.testing.assert_array_equal(ours.wv.vectors, stock.wv.vectors)
    np.testing.assert_array_equal(ours.syn1neg, stock.syn1neg)


@pytest.mark.parametrize("name", ["doc2vec_old", "w2v-lee-v0.12.0"])
def test_a_model_too_old_for_gensim_says_so(name):
    with pytest.raises(ValueError, match=r"gensim 3\.8\.3"):
        KeyedVectors.load(datapath(name))


def test_text_is_not_taken_for_code():
    with pytest.raises(ValueError, match="load_word2vec_format"):
        load(b"cat 1 2\ndog 3 4\n")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_plain_pickle_of_our_classes_opens(model, protocol):
    for thing in (model, model.wv):
        assert load(thing, protocol).most_similar("metal1") == model.wv.most_similar("metal1")


def test_a_pickled_map_becomes_a_plain_array(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2, dtype=np.float32))
    back = load(stock_vectors(vectors=np.load(tmp_path / "a.npy", mmap_mode="r")))
    assert type(back.vectors) is np.ndarray and back["b"].tolist() == [0, 1]


def test_allowed_names_do_nothing_when_called(tmp_path, monkeypatch):
    monkeypatch.setattr(gensim.models.Word2Vec, "__init__", lambda *_: pytest.fail("constructed"))
    for call in [
        Call(gensim.models.Word2Vec, None, "corpus.txt"),
        Call(np.memmap, str(tmp_path / "made"), "u1", "w+", 0, (1,)),
        Call(np.ndarray, (1,), np.dtype(object), b"12345678"),
    ]:
        with pytest.raises(ValueError):
            load(call)
    assert not list(tmp_path.iterdir())


def test_bytes_cannot_pass_for_objects():
    create, args, _ = np.empty(0).__reduce__()
    forged = Call(np.dtype, "O8", False, True, state=(3, "|", None, None, None, -1, -1, 0))
    for dtype, data in [(forged, b"12345678"), (forged, b"1"), (np.dtype(object), [])]:
        with pytest.raises(ValueError):
            load(stock_vectors(note=Call(create, *args, state=(1, (1,), dtype, False, data))))


@pytest.mark.parametrize(
    "name",
    [
        b"gensim.models.word2vec\nWord2Vec",
        b"gensim.utils\ncall_on_class_only",
        b"collections\nCounter",
        b"numpy\nfloat32",
        b"builtins\nhash",
    ],
)
def test_a_class_cannot_be_altered(name):
    set_mark = b"\x80\x02c" + name + b"\nN}Vmark\nK\x01s\x86b."
    with pytest.raises(ValueError):
        load(set_mark)
    assert not hasattr(pickle.loads(b"c" + name + b"\n."), "mark")


@pytest.mark.parametrize("name", ["_load_specials", "add_lifecycle_event", "add_nonce"])
def test_an_attribute_cannot_hide_a_method(name):
    for attributes in [{name: hash}, {"__ignoreds": [name]}, {"__numpys": [name]}]:
        with pytest.raises(ValueError, match=f"method KeyedVectors.{name}.*trusted=True"):
            load(stock_vectors(**attributes))


@pytest.mark.parametrize("name", ["d/../../secret", "d\\..\\secret", "__scipys"])
def test_a_model_cannot_choose_any_side_file(name):
    with pytest.raises(ValueError, match="side file"):
        load(stock_vectors(**{"__numpys": [name]}))


@pytest.mark.parametrize("name", ["m", "m.gz"])
def test_side_files_run_no_code(tmp_path, trap, name):
    path, suffix = tmp_path / name, "npz" if name.endswith("gz") else "npy"
    stock_vectors(links=sparse.csr_matrix(np.eye(2))).save(str(path), sep_limit=0)
    assert KeyedVectors.load(path).links.toarray().tolist() == [[1, 0], [0, 1]]
    Path(f"{path}.links.{suffix}").write_bytes(pickle.dumps(trap))
    with pytest.raises(ValueError, match=rf"links\.{suffix} uses .*trusted=True"):
        KeyedVectors.load(path)
    Path(f"{path}.vectors.{suffix}").write_bytes(pickle.dumps(trap))
    with pytest.raises(ValueError, match=rf"vectors\.{suffix}"):
        KeyedVectors.load(path)


def test_a_cluster_table_runs_no_code(tmp_path, trap):
    (tmp_path / "paths").write_text("0\ta\t1\n")
    np.savez(tmp_path / "paths.bigrams.npz", owner=np.array([trap]))
    with pytest.raises(ValueError, match=r"paths\.bigrams\.npz"):
        BrownClusters.load(tmp_path / "paths")
