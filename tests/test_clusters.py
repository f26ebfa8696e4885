"""Brown clusters against brute force, their files, and the rare-word methods."""

import itertools
from collections import Counter

import numpy as np
import pytest
from conftest import snapshot, topic_of
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import BrownClusters, KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import row_norms, unit
from gensim_fewshot.clusters import bigrams
from gensim_fewshot.clusters.merges import merge_order

TEXTS = st.lists(st.sampled_from("abcdefghij"), min_size=20, max_size=150)


def information(tokens, labels):
    """Brown's objective, from its definition."""
    pairs = Counter(itertools.pairwise(labels[token] for token in tokens))
    left, right, total = Counter(), Counter(), len(tokens) - 1
    for (a, b), count in pairs.items():
        left[a] += count
        right[b] += count
    return sum(n / total * np.log2(n * total / left[a] / right[b]) for (a, b), n in pairs.items())


@pytest.fixture(scope="module")
def clusters(corpus):
    return BrownClusters.fit(corpus, 18)


@given(tokens=TEXTS, size=st.integers(1, 5))
def test_exchange_ends_where_no_single_move_helps(tokens, size, monkeypatch):
    monkeypatch.setattr(bigrams, "_BATCH", 16)
    found = BrownClusters.fit([tokens[:7], tokens[7:]], size, passes=30)
    assert set(found) == set(tokens) and len(set(found.values())) == min(size, len(found))
    best = information(tokens, found)
    assert found.mutual_information == pytest.approx(best)
    for word, label in itertools.product(found, set(found.values())):
        assert information(tokens, {**found, word: label}) <= best + 1e-5


@given(st.integers(0, 1000), st.sampled_from([3, 50, 10**6]))
def test_each_merge_is_the_best_by_brute_force(seed, scale):
    random = np.random.default_rng(seed)
    table = (random.integers(scale, size=(14, 14)) * (random.random((14, 14)) < 0.6)).astype(float)
    classes = np.arange(14)

    def after(a, b):
        members = np.eye(14)[np.where(classes == b, a, classes)]
        return bigrams.mutual_information(members.T @ table @ members)

    for a, b in merge_order(table):
        assert (
            after(a, b)
            >= max(itertools.starmap(after, itertools.combinations(set(classes), 2))) - 1e-5
        )
        classes[classes == b] = a
    assert len(set(classes)) == 1


def test_clusters_find_the_toy_grammar(clusters, corpus):
    nouns, verbs = ({clusters[f"metal{i}"] for i in range(n, n + 30)} for n in (0, 80))
    assert nouns.isdisjoint(verbs) and clusters["the"] not in nouns | verbs
    paths = set(clusters.values())
    assert sum(0.5 ** len(path) for path in paths) == 1
    assert not any(a != b and a.startswith(b) for a in paths for b in paths)
    assert BrownClusters.fit(corpus, 18) == clusters


def test_assign_is_the_best_move_and_survives_saving(tmp_path):
    text = "the cat sat a dog ran the dog sat a cat ran the fox sat " * 5
    tokens = text.split()
    BrownClusters.fit([tokens], 3).save(tmp_path / "paths")
    loaded = BrownClusters.load(tmp_path / "paths")
    before = dict(loaded)
    assert loaded.assign("Blick", "The blick ran.") == loaded["cat"]
    assert loaded == {**before, "Blick": loaded["cat"]}
    for word, sentence, message in [("cat", "a cat", "already"), ("x", "q x z", "No known word")]:
        with pytest.raises(ValueError, match=message):
            loaded.assign(word, sentence)

    (tmp_path / "paths.bigrams.npz").unlink()
    with pytest.raises(ValueError, match="corpus="):
        BrownClusters.load(tmp_path / "paths").assign("x", "the x ran")
    assert (
        BrownClusters.load(tmp_path / "paths", [tokens]).assign("x", "the x ran") == loaded["cat"]
    )


def test_paths_file_round_trip(clusters, tmp_path):
    clusters.save(tmp_path / "paths")
    assert f"{clusters['the']}\tthe\t{clusters.counts['the']}\n" in (tmp_path / "paths").read_text()
    loaded = BrownClusters.load(tmp_path / "paths")
    assert (loaded, loaded.counts) == (clusters, clusters.counts)


@pytest.mark.parametrize(
    "content",
    [
        "01\té\t5\n1\t#\t2\n",
        "\ufeff01\té\t5\r\n\r\n1\t#\t2",
        "01 é 5\n1 # 2\n",
        "é\t01\n#\t1\n",
        "é  01\n# 1",
        "é\t01\t5\n#\t1\t2\n",
    ],
)
def test_cluster_files_as_people_save_them(content, tmp_path):
    (tmp_path / "file").write_bytes(content.encode())
    assert BrownClusters.load(tmp_path / "file") == {"é": "01", "#": "1"}


@pytest.mark.parametrize(
    "content",
    [
        b"0\ta\t1\nb\n",
        b"0\ta\t1\n1\ta\t1\n",
        b"0\ta\t1\n1\t\xff\t1\n",
        b"a\t1\n0\tb\t1",
        b"a\t1\n0\t\t1",
    ],
)
def test_bad_cluster_files_name_the_line(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match="file, line 2"):
        BrownClusters.load(tmp_path / "file")


@pytest.mark.parametrize(
    ("corpus", "size"), [([], 5), ([["a"]], 0), ([["a"]], 10**6), ([b"a b"], 2)]
)
def test_unusable_clustering_input(corpus, size):
    with pytest.raises(ValueError):
        BrownClusters.fit(corpus, size)


@pytest.fixture
def six():
    wv = KeyedVectors(2)
    vectors = [[4, 0], [0, 2], [9, 9], [0, -1], [1, 1], [3, 1]]
    wv.add_vectors(list("abcdef"), vectors, extras={"count": [5000, 4000, 3200, 22, 3, 1]})
    return wv


@pytest.mark.parametrize("form", ["mapping", "groups", "file"])
def test_the_papers_smoothing_formula(six, form, tmp_path):
    mapping = dict(zip("abcde", "11112", strict=True))
    (path := tmp_path / "classes").write_text("".join(f"{w}\t{c}\n" for w, c in mapping.items()))
    clusters = {"mapping": mapping, "groups": [list("abcd"), {"e"}], "file": path}[form]
    expected = six.vectors.copy()
    expected[3] = 0.5 * expected[3] + 0.5 * expected[:2].mean(axis=0)
    report = six.smooth_rare(clusters, alpha=0.5, rare_count=22, common_count=3200, normalize=False)
    np.testing.assert_array_equal(six.vectors, expected)
    assert (report.words, report.skipped) == (["d"], 2) and "changed 1 " in str(report)


def test_made_up_counts_are_not_frequencies(wv, clusters, corpus, tmp_path):
    wv.save_word2vec_format(tmp_path / "bare")
    bare = KeyedVectors.load_word2vec_format(tmp_path / "bare")
    bare.add_nonce("blick", "the blick the metal1")
    with pytest.raises(ValueError, match="counts="):
        bare.smooth_rare(clusters)
    with pytest.raises(ValueError, match="counts="):
        bare.refit_rare(corpus[:20])
    with pytest.raises(ValueError, match="counts="):
        bare.vectors_for_all(wv.index_to_key[::2], copy_vecattrs=True).smooth_rare(clusters)
    expected = wv.smooth_rare(clusters, rare_count=50).words
    assert expected and bare.smooth_rare(clusters, rare_count=50, counts=corpus).words == expected
    assert bare.smooth_rare(clusters, rare_count=50, counts=clusters.counts).words == expected
    assert bare.refit_rare(corpus, rare_count=50).words == expected


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 2},
        {"common_count": 1},
        {"counts": {"zzz": 1}},
        {"clusters": ["a", "b"]},
        {"clusters": {"x": ["a"]}},
        {"clusters": {"zzz": 1}},
        {"clusters": None},
    ],
)
def test_unusable_smoothing_input_changes_nothing(six, options):
    before = snapshot(six)
    with pytest.raises(ValueError):
        six.smooth_rare(**{"clusters": [list("abcd")], **options})
    assert snapshot(six) == before


@pytest.mark.parametrize("method", ["smooth", "refit"])
def test_rare_words_move_toward_their_twins_and_common_words_keep_their_bits(corpus, method):
    """Two occurrences of some common words are renamed, so that the right answer is known."""
    text, planted = [list(each) for each in corpus], Counter()
    for sentence in text:
        if int(sentence[5][5:]) % 80 < 5 and planted[sentence[5]] < 2:
            planted[sentence[5]] += 1
            sentence[5] = f"z{list(planted).index(sentence[5])}"
    wv = Word2Vec(text, sg=1, vector_size=24, min_count=1, workers=1, epochs=2).wv
    names, before = [f"z{i}" for i in range(len(planted))], wv.vectors.copy()

    def closeness():
        return (unit(wv[names]) * unit(wv[list(planted)])).sum(axis=1).mean()

    old = closeness()
    if method == "smooth":
        report = wv.smooth_rare([[name, word] for name, word in zip(names, planted, strict=True)])
        np.testing.assert_allclose(row_norms(wv.vectors), row_norms(before), rtol=1e-5)
        assert closeness() > old
    else:
        report = wv.refit_rare(text)
        assert (
            np.mean([topic_of(wv, wv[n]) == w[:5] for n, w in zip(names, planted, strict=True)])
            > 0.9
        )
        assert row_norms(wv[names]).min() > 0.7 * np.median(row_norms(before))
    common = wv.expandos["count"] > 22
    assert wv.vectors[common].tobytes() == before[common].tobytes() and set(names) <= set(
        report.words
    )
