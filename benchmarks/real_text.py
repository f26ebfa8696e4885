"""People's own text: the speed of reading and embedding it, and how well embeddings classify it.

Needs scikit-learn.
"""

import lzma
import re

import numpy as np
from common import PLAIN, WORKERS, header, interval, parse, row, timed
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sun_downstream import DOMAINS

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.corpus.sources import Source
from gensim_fewshot.sklearn import TextEmbedder


def read_reviews(data):
    """The texts, their domains and their sentiments, shuffled."""
    rows = []
    for domain in DOMAINS:
        with lzma.open(data.folder / "sentiment" / f"{domain}.tsv.xz", "rt", encoding="utf-8") as f:
            rows += [(*line.split("\t", 1), domain) for line in f]
    sentiments, texts, domains = np.array(rows, object)[
        np.random.default_rng(0).permutation(len(rows))
    ].T
    return texts, domains, sentiments


def wikipedia(data):
    settings = {"corpus_file": data.shards(0), "sg": 1, "workers": WORKERS}
    return data.vectors("sg-shard-0", lambda: Word2Vec(**settings))


def best(function, *args, **kwargs):
    return min(timed(function, *args, **kwargs)[0] for _ in range(3))


def speed(data):
    texts = list(read_reviews(data)[0])
    with open(tokens := data.work / "reviews.txt", "w", encoding="utf-8") as file:
        file.writelines(" ".join(each) + "\n" for each in EncodedCorpus(Source(texts, True)))
    header("Training on the reviews", "Tokens from a file, s", "from_texts, s", "Ratio")
    for name, settings in {
        "Default skip-gram": {"sg": 1},
        "Default CBOW": {},
        "Plain skip-gram": {"sg": 1, **PLAIN},
        "Plain CBOW": PLAIN,
    }.items():
        ready = best(Word2Vec, corpus_file=tokens, workers=WORKERS, **settings)
        raw = best(Word2Vec.from_texts, texts, workers=WORKERS, **settings)
        row(name, f"{ready:.2f}", f"{raw:.2f}", f"{raw / ready:.2f}")

    kv = wikipedia(data)
    sentences = [each for text in texts for each in re.split(r"(?<=[.!?]) ", text)]
    first = timed(kv.embed, ["Unknownish words build the indexes."])[0]
    header("embed", "Sentences a second")
    for name, some in [("20,000 sentences", sentences[:20_000]), ("The rest", sentences[20_000:])]:
        row(name, f"{len(some) / timed(kv.embed, some)[0]:,.0f}")
    print(f"\nThe first call took {first:.1f} s")

    header("1,000 queries on 200,000 words", "Loop, s", "most_similar_batch, s", "Ratio")
    for width in (100, 300):
        kv = KeyedVectors(width)
        vectors = np.random.default_rng(0).standard_normal((200_000, width), np.float32)
        kv.add_vectors(list(map(str, range(len(vectors)))), vectors)
        batch = best(kv.most_similar_batch, keys := kv.index_to_key[:1000])
        loop = timed(list, map(kv.most_similar, keys))[0]
        row(f"{width} dimensions", f"{loop:.2f}", f"{batch:.2f}", f"{loop / batch:.1f}")


def classify(data):
    """Three quarters of the reviews are for training, and the settings were chosen on those."""
    texts, *targets = read_reviews(data)
    train, test = np.split(np.arange(len(texts)), [len(texts) * 3 // 4])
    header("Vectors", "Features", "Domain", "Sentiment")
    own = TextEmbedder().fit(texts[train]).vectors_
    for name, kv in [("Wikipedia", wikipedia(data)), ("Trained on the reviews", own)]:
        known = ([word for word in kv.tokenize(text) if word in kv] for text in texts)
        means = np.array([kv[words or ["the"]].mean(axis=0) for words in known])
        plain = []
        for label, features, steps in [
            ("Plain mean", means, []),
            ("embed", kv.embed(texts), []),
            ("TextEmbedder, with labels", texts, [TextEmbedder(kv)]),
        ]:
            model, cells = make_pipeline(*steps, LogisticRegression(max_iter=1000)), []
            for number, y in enumerate(targets):
                right = model.fit(features[train], y[train]).predict(features[test]) == y[test]
                plain += [right * 1.0] * (len(plain) == number)
                gain = interval(lambda i, g=right - plain[number]: g[i].mean(), len(test))
                cells.append(f"{right.mean():.3f}" + f", gain {gain}" * (features is not means))
            row(name, label, *cells)


if __name__ == "__main__":
    data, options = parse(__doc__, ["speed", "classify"])
    for part in (speed, classify):
        if part.__name__ in options.only:
            part(data)
