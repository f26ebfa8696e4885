"""The nouns of WordNet 3.0, from its database files."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

FOLDER = "/usr/share/wordnet"  # where Debian's wordnet-base puts them


class Sense(NamedTuple):
    kind: int  # the number of its lexicographer file, such as noun.animal
    gloss: str
    broader: list  # the words of its first hypernym


def read_nouns(folder=FOLDER):
    """Each noun's senses."""
    lines = (Path(folder) / "data.noun").read_text(encoding="latin-1").splitlines()
    synsets = {}
    for line in lines:
        if not line.startswith(" "):
            head, gloss = line.split(" | ", 1)
            fields = head.split()
            words = [word.lower() for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            above = [fields[i + 1] for i, field in enumerate(fields) if field in ("@", "@i")]
            synsets[fields[0]] = words, int(fields[1]), gloss.split('; "')[0].strip(), above[:1]
    senses = defaultdict(list)
    for words, kind, gloss, above in synsets.values():
        for word in dict.fromkeys(words):
            senses[word].append(Sense(kind, gloss, synsets[above[0]][0] if above else []))
    return dict(senses)
