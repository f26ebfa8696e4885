"""Whether one word is a form of another, by the rules that the vocabulary taught."""

from functools import lru_cache

import numpy as np

from ...corpus.chunks import offsets
from . import stems
from .letters import letters_of
from .rules import Rules

_AFFIX = 4  # letters, at most, that a form adds or replaces
_ESTABLISHED = 50  # pairs of a reliable rule, which show that the vocabulary has any to teach
_RELIABLE = 0.25  # the mean centred cosine of such a rule's pairs
_CLOSE = 0.5, 0.7  # times the commonest rule's, for a form that is unknown and one that is known
_COMMON = 2e-5  # a word with this share of the text is no form of one that the model lacks
_DOUBT = 4  # pairs, by which a rule's record after one letter leans on its whole record


class Inflections:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._bounds = rules, offsets(sizes := rules.stems.sizes)
        self._means = np.add.reduceat(np.append(rules.cosines, 0), self._bounds)[:-1] / sizes
        good = np.flatnonzero((sizes >= _ESTABLISHED) & (self._means >= _RELIABLE))
        self._main = int(good[sizes[good].argmax()]) if len(good) else None
        self.links = lru_cache(100_000)(self._links)

    def _links(self, word: str, form: str) -> bool | None:
        """Both are folded. None if there are no rules to go by."""
        if self._main is None:
            return None
        index, space = self._rules.stems, self._rules.space
        link, first = np.empty((6, 1), int), np.zeros(1, int)
        known = index._replace(letters=letters_of([word]))
        stems.relate(known, letters_of([form]), first, first, link)
        rule, second, start, end = link[:4, 0].tolist()
        if rule < 0 or word == form or max(len(word), len(form)) - max(start, end) > _AFFIX:
            return False
        # A prefix mostly makes another word, unless it is among the language's commonest rules.
        if end > start and 4 * index.sizes[rule] < index.sizes[self._main]:
            return False
        shares = [
            space.shares[space.index.get(each, len(space.shares)) :][:1] for each in (word, form)
        ]
        if shares[1].sum() > _COMMON and not shares[0].any():
            return False
        # The rule "add d" is sound after the "e" of "used", and not after the "r" of "card".
        some = slice(*self._bounds[rule : rule + 2])
        words, letters = stems.words_of(index.pairs[some])[second], index.letters
        beside = letters.bounds[words + 1] - (len(form) - start) - 1
        if end > start:
            beside = letters.bounds[words] + len(form) - end
        alike = letters.codes.take(beside, mode="clip") == ord(
            word[-end if end > start else start - 1]
        )
        usual = self._rules.cosines[some].sum() / (index.sizes[rule] + _DOUBT)
        if shares[1].any():  # chance is then the likelier reason, unless the letter bears it out
            usual *= min(alike.sum() / _DOUBT, 1)
        record = (self._rules.cosines[some][alike].sum() + _DOUBT * usual) / (alike.sum() + _DOUBT)
        return bool(record >= _CLOSE[int(shares[1].any())] * self._means[self._main])
