"""`compare_usage`, `shifted_words` and `adapt`."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import snapshot, topic_corpus, topic_of, write_corpus
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import KeyedVectors
from gensim_fewshot.cli import main
from gensim_fewshot.usage import regression


def speeches(count=60):
    """Party D uses the word of metal, and party R of music."""
    random = np.random.default_rng(0)
    parties = np.tile(["D", "R"], count // 2)

    def sentence(topic):
        words = [f"{topic}{number}" for number in random.integers(20, size=4)]
        return "The {} {} Immigration, unknown {} {}.".format(*words)

    topics = ["metal" if party == "D" else "music" for party in parties]
    texts = [" ".join(sentence(t) for _ in range(random.integers(1, 4))) for t in topics]
    return pd.DataFrame(
        {"text": texts, "party": parties, "year": random.integers(2000, 2004, count)}
    )


@given(seed=st.integers(0, 999), window=st.integers(1, 7))
def test_distances_follow_the_recipe(seed, window):
    random, kv = np.random.default_rng(seed), KeyedVectors(4)
    kv.add_vectors(list("abcdx"), random.normal(size=(5, 4)))
    texts = [["a", "x", *random.choice(list("abcdx?"), 9).tolist()] for _ in range(12)]
    by = {"side": ["b", "a", "c"] * 4, "age": random.normal(size=12)}
    matrix, ys, xs = random.normal(size=(4, 4)), [], []
    for text, side, age in zip(texts, *by.values(), strict=True):
        for at in np.flatnonzero(np.array(text) == "x"):
            around = text[max(at - window, 0) : at] + text[at + 1 : at + window + 1]
            if known := [word for word in around if word in kv]:
                ys.append(matrix @ kv[known].mean(axis=0))
                xs.append([1, side == "b", side == "c", age])
    hat = np.linalg.pinv(xs := np.array(xs, float))
    raw = ((hat @ ys) ** 2).sum(axis=1)
    noise = hat**2 @ ((ys - xs @ hat @ ys) ** 2).sum(axis=1) * len(xs) / (len(xs) - 4)
    how = {"window": window, "transform": matrix, "cluster": False, "permutations": 0}
    effects = kv.compare_usage("x", texts, by, **how).effects
    assert list(effects) == ["side=b", "side=c", "age"]
    np.testing.assert_allclose([e.raw_distance for e in effects.values()], raw[1:], rtol=1e-5)
    np.testing.assert_allclose(
        [e.raw_distance - e.distance for e in effects.values()], noise[1:], rtol=1e-5
    )


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("within", [False, True])
def test_inference_holds_for_a_small_group_of_dependent_occurrences(shift, within):
    random, found = np.random.default_rng(0), []
    for _ in range(400):
        clusters = np.arange(80).repeat(random.integers(1, 6, 80))
        inside = (clusters < 12) & (random.random(len(clusters)) < 1 - 0.3 * within)
        vectors = random.normal(size=(80, 9))[clusters] + random.normal(size=(len(clusters), 9))
        vectors[inside] += shift / 3
        cells = regression.to_cells(vectors, design := inside[:, None] * 1.0, clusters)
        found += regression.regress(cells, design[cells.first], True, 99, random)
    distance, raw, low, high, p_value = np.array(found).T
    assert abs(distance.mean() - shift) < 3 * distance.std() / 20 < raw.mean() - shift
    assert np.mean((low <= shift) & (shift <= high)) >= 0.9
    assert np.mean(p_value <= 0.05) > 0.12 if shift else 0.02 < np.mean(p_value <= 0.05) < 0.08


def test_a_report_says_what_the_difference_is(wv, tmp_path):
    df, before = speeches(), snapshot(wv)
    df.loc[0, "party"], df.loc[1, "text"], df.loc[2, "text"] = None, None, "immigrants"
    report = wv.compare_usage("immigr*", df.text, df[["party", "year"]], window=3)
    party, year = report.effects["party=R"], report.effects["year"]
    assert party.p_value < 0.01 < year.p_value and 0 < party.low < party.distance < party.high
    assert (report.texts, report.unlabelled, report.without_context) == (57, 1, 1)
    for name, topic in [("party=D", "metal"), ("party=R", "music")]:
        group = report.groups[name]
        assert topic_of(wv, group.vector) == group.neighbours[1][0][:5] == topic
        assert all(word.startswith(topic) and low > 0 for word, _, low, _ in group.distinctive)
        text, _, row = group.sentences[0]
        assert text.count("Immigration,") == 1 and text in df.text[row] and topic in text
    assert report.to_pandas("groups").group.tolist()[2:] == [f"year={y}" for y in range(2000, 2004)]
    report.plot(tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").stat().st_size and "party=R" in str(report)
    assert snapshot(wv) == before


@pytest.mark.parametrize(
    ("target", "forms"),
    [
        ("Immigration unknown", ["immigration unknown"]),
        (["immigration", "immigr* unk*", "absent"], ["immigration unknown"]),
        (["unknown", "IMMIGRATION"], ["immigration", "unknown"]),
    ],
)
def test_phrases_lists_and_patterns(wv, target, forms):
    df = speeches()
    report = wv.compare_usage(target, df.text, df.party)
    assert report.forms == dict.fromkeys(forms, df.text.str.count("Immigration").sum())


def test_keys_with_punctuation_count_as_the_word(wv):
    wv.add_vectors(["said", "said.", '"said', ".said", "said++"], wv.vectors[:5])
    texts = ['metal1 said metal2 said. music1 "said music2 .said said++'] * 8
    forms = wv.compare_usage("said", texts, ["a", "b"] * 4).forms
    assert forms == {"said": 8, "said.": 8, '"said': 8}
    assert wv.compare_usage("metal2 said", texts, ["a", "b"] * 4).occurrences == 8
    with pytest.raises(ValueError, match="none of the texts"):
        wv.compare_usage("said music1", texts, ["a", "b"] * 4)


def test_labels_that_are_numbers_keep_their_order_and_none_clusters_by_text(wv):
    texts, months = speeches().text, ["10", "2", "1"] * 20
    effects = wv.compare_usage("immigration", texts, {"m": months}, cluster=None).effects
    assert list(effects) == ["m=2", "m=10"]
    assert effects == wv.compare_usage("immigration", texts, {"m": months}).effects


def test_unfitted_vectors_dates_and_named_clusters(wv):
    df, wv.fewshot_parts = speeches(), {}
    dates = pd.to_datetime(df.party.map({"D": "2000-01-01", "R": "2010-01-01"})).rename("date")
    report = wv.compare_usage("immigration", df.text, dates, cluster=np.arange(60) % 20)
    same = wv.compare_usage("immigration", df.text, df.party, cluster=np.arange(60) % 20)
    assert 100 * report.effects["date"].distance == pytest.approx(
        same.effects["party=R"].distance, rel=1e-3
    )
    assert list(report.groups) == ["date=2000-01-01", "date=2010-01-01"]
    assert report.effects["date"].p_value < 0.01


@pytest.mark.parametrize(
    "values",
    [20200101 + np.arange(4), 1 + 1e-9 * np.arange(4), pd.date_range("2020", periods=4, freq="h")],
)
def test_close_values_make_groups_of_their_own(wv, values):
    report = wv.compare_usage("immigration", speeches().text, values.repeat(15))
    assert [group.texts for group in report.groups.values()] == [15] * 4


def test_a_target_matches_no_more_than_it_says(wv):
    wv[["US", "us", "c", "anti"]] = wv.vectors[:4]
    texts = ["The US to us. The c anti-us"] * 6
    for target, form in [("US", "US"), ("anti-u*", "anti us")]:
        assert wv.compare_usage(target, texts, [*"aaabbb"]).forms == {form: 6}
    with pytest.raises(ValueError, match="none of the texts"):
        wv.compare_usage(["C++", "us the c"], texts, [*"aaabbb"])
    assert wv.compare_usage("c", texts[:1] * 8, [*"ab"] * 4).effects["group=b"].p_value == 1


@pytest.mark.parametrize("kind", ["neighbours", "distinctive"])
def test_a_table_without_rows_keeps_its_columns(wv, kind):
    df = speeches()
    full, empty = (wv.compare_usage("immigration", df.text, df.party, topn=n) for n in (5, 0))
    assert empty.to_pandas(kind).empty
    assert list(empty.to_pandas(kind)) == list(full.table(kind)[0])


def test_sentences_stay_text(wv, tmp_path):
    texts = [f"=HYPERLINK() <script> $x$ \x1b immigration metal{i}" for i in range(6)]
    report = wv.compare_usage("immigration", texts, ["<b>", r"$\bad$"] * 3)
    page = report._repr_html_()
    assert "<script>" not in page and "<b>" not in page and "\x1b" not in str(report)
    report.plot(tmp_path / "plot.png")
    report.to_csv(tmp_path / "table.csv", "sentences")
    with open(tmp_path / "table.csv", encoding="utf-8-sig", newline="") as file:
        assert {row["text"][:2] for row in csv.DictReader(file)} == {"'="}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": "absent"}, "none of the texts"),
        ({"by": ["a"] * 59 + ["b"]}, "one text has the word in 'group=b'"),
        ({"by": ["a"] * 60}, "only one value"),
        ({"by": ["a", "b"]}, "60 texts, but by has 2"),
        ({"by": [None] * 60}, "lack a label"),
        ({"by": "party"}, "for each text"),
        ({"cluster": {"a": 1}}, "for each text"),
        ({"by": speeches().party[::-1]}, "another order"),
        ({"by": {"a": [*"xy"] * 30, "n": range(60), "b": [0, 5] * 30}}, "'a=y', 'b' are collinear"),
        ({"cluster": speeches().party}, "one cluster"),
        ({"transform": np.eye(3)}, "24 by 24"),
        ({"window": 0}, "window"),
    ],
)
def test_bad_input(wv, changes, message):
    df = speeches()
    with pytest.raises(ValueError, match=message):
        wv.compare_usage(**{"target": "immigration", "texts": df.text, "by": df.party} | changes)


@pytest.fixture(scope="module")
def domain():
    """Here "metal3" and "music3" have traded places, and "ocean5" has another name."""
    names = {"metal3": "music3", "music3": "metal3", "ocean5": "zorb"}
    return [[names.get(word, word) for word in each] for each in topic_corpus(6_000, seed=2)]


@pytest.mark.parametrize("against", ["model", "text", "other topics"])
def test_shifted_words(wv, domain, against):
    other = None if against == "model" else topic_corpus(6_000, seed=3)
    if against == "other topics":
        other = [[*each, "the", "trail70"] for each in other if each[1][:5] != "trail"]
    report = wv.shifted_words(domain, other)
    assert set(report.words[:2]) == {"metal3", "music3"} and len(report) < 15 < report.tested
    shift = report[report.words.index("metal3")]
    assert (shift.neighbours[0][0][:5], shift.other_neighbours[0][0][:5]) == ("music", "metal")
    assert "metal3" in report and "metal3" in str(report) and len(report.to_pandas()) == len(report)


def test_nothing_shifts_between_like_texts(wv, corpus):
    report = wv.shifted_words(corpus[:5_000], corpus[5_000:8_000])
    assert not report and "word" in report.to_pandas()
    with pytest.raises(ValueError, match="lower the minimum count"):
        wv.shifted_words(corpus[:3])


def test_adapt_changes_only_what_it_reports(wv, domain):
    before = wv.vectors.copy()
    report = wv.adapt(domain)
    moved = np.flatnonzero((wv.vectors[: len(before)] != before).any(axis=1))
    assert {wv.index_to_key[row] for row in moved} == {*report.changed} == {"metal3", "music3"}
    assert report.added == wv.index_to_key[len(before) :] == ["zorb"]
    assert [topic_of(wv, wv[word]) for word in ("metal3", "zorb")] == ["music", "ocean"]
    assert (wv.adapt(domain).changed, wv.adapt([["the", "flum"]], 1).added) == ([], ["flum"])


def test_commands(wv, domain, tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(main, [*line.split(), "--json"], catch_exceptions=False)
        return json.loads(result.stdout) if result.exit_code == 0 else result.output

    monkeypatch.chdir(tmp_path)
    wv.save("kv")
    write_corpus(tmp_path / "text", domain)
    (df := speeches()).assign(odd=["1,5", "2"] * 30).to_csv("a.csv", sep=";")
    compare = "compare kv immigration --corpus a.csv --column text --by party"
    found = run(f"{compare} --by year --csv out.csv --plot out.png")["effects"]
    expected = wv.compare_usage("immigration", df.text, df[["party", "year"]]).effects
    assert found == {name: vars(effect) for name, effect in expected.items()}
    assert pd.read_csv("out.csv").effect.tolist() == list(found)
    assert "'1,5'" in run(f"{compare} --by odd") and "exists" in run(f"{compare} --csv out.csv")
    assert len(run(f"{compare} --by-label year")["effects"]) == 4
    df.assign(group=["1", "2", "NA"] * 20).to_csv("a.csv")
    assert list(run(f"{compare} --by-label group")["effects"]) == ["party=R", "group=2"]
    assert run("shifted kv --corpus text")["shifts"][0]["word"] in ("metal3", "music3")
    assert run("adapt kv --corpus text -o new")["added"] == ["zorb"]
