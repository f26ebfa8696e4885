"""Text is never read as binary, nor binary as text."""

import zipfile

import numpy as np
import pytest
from gensim.models import doc2vec

from gensim_fewshot import KeyedVectors
from gensim_fewshot.cli.models import open_model

ODD_KEYS = ["a", "1", "\x01\x02", "naïve", "\x80", "3,5"]


@pytest.mark.parametrize("size", [1, 2, 3, 50])
@pytest.mark.parametrize("separator", [b"", b"\n"])
def test_binary_files_are_recognised(tmp_path, size, separator):
    random = np.random.default_rng(size)
    matrices = [random.normal(size=(count, size)) for count in [2, 3, 6] * 25]
    for vectors in [*matrices, *(np.full((2, size), value) for value in (0, 1, 0.7, 0.9, np.nan))]:
        vectors = vectors.astype(np.float32)
        keys = ODD_KEYS[: len(vectors)]
        rows = [f"{k} ".encode() + v.tobytes() for k, v in zip(keys, vectors, strict=True)]
        content = b"%d %d\n" % vectors.shape + b"".join(row + separator for row in rows)
        (tmp_path / "v").write_bytes(content)
        np.testing.assert_array_equal(open_model(tmp_path / "v").vectors, vectors)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("value", ["1", "0.5", "0.25", "-1E-3", "nan", "-inf", "Infinity"])
def test_text_files_are_recognised(tmp_path, header, size, value):
    lines = [f"{len(ODD_KEYS)} {size}"] * header + [key + f" {value}" * size for key in ODD_KEYS]
    (path := tmp_path / "v").write_bytes("\n".join(lines).encode())
    wv = open_model(path)
    assert wv.index_to_key == ODD_KEYS
    np.testing.assert_array_equal(wv.vectors, np.full((len(wv), size), float(value), np.float32))
    if header:
        with pytest.raises(ValueError, match="is a text file"):
            KeyedVectors.load_word2vec_format(path, binary=True)


@pytest.mark.parametrize("header", ["2 2\n", ""])
@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("a 1,5 2,5\nb 3,5 4,5\n", "utf8", "decimal points"),
        ("é 1,5 2\nè 3 4\n", "latin1", "decimal points"),
        ("a 1 2\né 3 4\n", "latin1", "encoding="),
        ("€ 1 2\na 3 4\n", "cp1252", "encoding="),
        ("a 1 \u22122\nb 3 \u22124\n", "utf8", "2 numbers"),
        ("a N/A N/A\nb N/A N/A\n", "utf8", "N/A"),
        ("é N/A N/A\nè N/A N/A\n", "latin1", "N/A"),
        *[
            ("a 1 2\nb 3 4\n", f"utf-{form}", "UTF-16")
            for form in ["16", "16le", "16be", "32", "32be"]
        ],
    ],
)
def test_faulty_text_names_its_fault(tmp_path, header, text, encoding, message):
    (tmp_path / "v").write_bytes((header + text).encode(encoding))
    with pytest.raises(ValueError, match=message):
        open_model(tmp_path / "v")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"1 0.5\r2 0.25\r", "carriage return"), (b"1 1\na \0\0\0\0b \0\0\0\0", "more than the 1")],
)
def test_rows_are_never_dropped_silently(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        open_model(tmp_path / "v")


def test_streams_and_zip_archives(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "v.vec.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("v.vec", "2 2\nsun 1 2\nfox 3 4\n")
    assert open_model(path).index_to_key == ["sun", "fox"]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "")
    with pytest.raises(ValueError, match=r"v\.vec, README.*Unzip"):
        open_model(path)
    with zipfile.ZipFile(path) as archive, archive.open("v.vec") as stream:
        assert len(KeyedVectors.load_word2vec_format(stream)) == 2 and not stream.closed


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_a_tab_ends_a_key(header, tmp_path):
    (tmp_path / "v").write_text(header + "ENTITY/Route 66\t4 5\nsun\t1 2\nA 1 2\t7 8\n")
    kv = open_model(tmp_path / "v")
    assert kv.index_to_key == ["ENTITY/Route 66", "sun", "A 1 2"]
    assert kv.vectors.tolist() == [[4, 5], [1, 2], [7, 8]]


@pytest.mark.parametrize("tags", [[0, 1], [0, "Route 66"]])
def test_doc2vec_exports(tags, tmp_path):
    documents = [doc2vec.TaggedDocument(["a", "b"], [tag]) for tag in tags]
    model = doc2vec.Doc2Vec(documents, vector_size=2, min_count=1)
    model.save_word2vec_format(str(tmp_path / "v"), doctag_vec=True)
    assert open_model(tmp_path / "v").index_to_key[2:] == [f"*dt_{tag}" for tag in tags]


def test_a_short_row_takes_no_number_from_its_key(tmp_path):
    (tmp_path / "v").write_text("sun\t1 2 3\nRoute 66\t4 5\n")
    with pytest.raises(ValueError, match="line 2"):
        open_model(tmp_path / "v")
