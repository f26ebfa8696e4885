"""Text is never read as binary, nor binary as text."""

import numpy as np
import pytest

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
        ("a 1 2\né 3 4\n", "latin1", "as UTF8"),
        ("€ 1 2\na 3 4\n", "cp1252", "as UTF8"),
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
