"""Gather all that is wrong with a batch of words, so that one error can name every one."""

from collections import defaultdict
from typing import Any

from ..errors import FixableError


class Refusals:
    def __init__(self) -> None:
        self._causes: dict[tuple[str, type[ValueError]], list[Any]] = defaultdict(list)

    def note(self, word: Any, cause: str, kind: type[ValueError] = ValueError) -> None:
        """In `cause`, {} stands for the word, or for all the words that it holds for."""
        self._causes[cause, kind].append(word)

    def check(self, more: str = "") -> None:
        """Raise an error of the first cause's kind, if there is one. `more` is advice for many."""
        if not self._causes:
            return
        words = [word for some in self._causes.values() for word in some]
        kinds = list(dict.fromkeys(kind for _, kind in self._causes))
        problems = []
        for (cause, _), some in self._causes.items():
            names = "each of " * (len(some) > 1) + ", ".join(map(repr, some))
            text = cause.rstrip(".").replace("{}", names, 1)
            problems.append(text[0].upper() + text[1:])
        problem = ". ".join([f"{len(words):,} words were refused"] * (len(words) > 1) + problems)
        fixes = [kind.fix for kind in kinds if issubclass(kind, FixableError)]
        fix = " ".join([*fixes, more * (len(words) > 1)]).strip()
        error = (kinds[0] if issubclass(kinds[0], FixableError) else FixableError)(problem, fix)
        error.words = words
        raise error
