"""Find where sentences mention a word, in any of its forms."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import regex

from .characters import bare, fold, level, unify
from .keys import is_key, is_missing
from .matching import Matcher
from .words import LETTERS, SEGMENT, parted

Sentences = str | Iterable[str | Sequence[Any]]
Examples = Sequence[tuple[Any, Sentences | None]]
Span = tuple[int, int]
# Whether the language's rules make the second word a form of the first. None if there are no rules.
Rules = Callable[[str, str], bool | None]

PLACEHOLDER = "___"
SLOT = -2
MAX_SENTENCES = 1_000_000

_PLACEHOLDERS = regex.compile(r"(?<![^\W_])_{3,}")
_GAP = regex.compile(r"[\s_-]+")
_INNER_GAP = regex.compile(r"(?<=[^\s_-])[\s_-]+(?=[^\s_-])")
_VARIATION = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}]*")
_LETTERS_BEFORE = regex.compile(LETTERS.pattern, regex.V1 | regex.REVERSE)
_ENDING = 3  # letters, at most, of an ending that no rule vouches for
_REACH = 30  # characters around a match, in which to look for a longer word that it is part of


class Marked(NamedTuple):
    """A sentence that mentions a word."""

    rows: list[int]  # with SLOT at each mention
    pieces: list[str]  # the text before, between and after the mentions


@dataclass
class Found:
    """What a word's sentences held."""

    marked: list[Marked] = field(default_factory=list)
    skipped: int = 0
    forms: Counter[str] = field(default_factory=Counter)
    whole: bool = False  # whether a token list had the word as one token, spaces and all


def is_form(word: str, form: str, known: bool, matcher: Matcher, rules: Rules | None) -> bool:
    """Whether `form` is `word` inflected. Both are folded, and the model may have `known` it."""
    verdict = rules(word, form) if rules else None
    if verdict or known or not form.startswith(word) or not word[-1].isalpha():
        return bool(verdict)
    ending = bare(form[len(word) :])
    caseless = ending == ending.upper()
    if not ending[:1].isalpha() or any(map(str.isdigit, ending)):
        return False
    # Where the trainer split particles off, they are words, and no rule was learned for them.
    possible = verdict is None or (caseless and matcher.keys.row(ending) >= 0)
    # Too many words start with a short one, as "carpet" does.
    longest = min(len(word), _ENDING) if caseless or len(word) > 3 else len(word) - 2
    return possible and len(ending) <= longest


def stem_of(word: str) -> str:
    """What all of a word's forms start with."""
    return word[: max(3, len(word) - 3)] if word.isalpha() else word


class Mentions:
    """Finds one word or phrase. In a token list, a mention is one or more whole tokens."""

    def __init__(
        self,
        word: Any,
        matcher: Matcher,
        rules: Rules | None = None,
        inflected: bool = True,
        placeholder: bool = True,
    ) -> None:
        self._word, self._matcher, self._rules = word, matcher, rules
        self._placeholder = placeholder
        self._inflected = inflected and isinstance(word, str)
        text = _VARIATION.sub("", unify(str(word).strip())) or str(word)
        names = dict.fromkeys([text, matcher.keys.untagged(text) or text])
        self.needles = [_INNER_GAP.split(level(name)) for name in names]
        self._folded = [_INNER_GAP.split(fold(name)) for name in names]
        self._tokens = str(word).replace("_", " ").split() if isinstance(word, str) else []

    def gather(self, sentences: Any) -> Found:
        found = Found()
        for sentence in _as_sentences(self._word, sentences):
            sentence = unify(sentence) if isinstance(sentence, str) else list(sentence)
            if spans := self.spans(sentence):
                found.marked.append(self.mark(sentence, spans))
                found.forms.update(_written(sentence[start:end]) for start, end in spans)
                found.whole |= any(sentence[start:end] == [self._word] for start, end in spans)
            else:
                found.skipped += 1
        return found

    def spans(self, sentence: str | list[Any]) -> list[Span]:
        """The mentions in a token list, or in a string that has been unified."""
        found = self._in_text(sentence) if isinstance(sentence, str) else self._in_tokens(sentence)
        kept: list[Span] = []
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            if not kept or start >= kept[-1][1]:
                kept.append((start, end))
        return kept

    def mark(self, sentence: str | list[Any], spans: Sequence[Span]) -> Marked:
        edges = [0, *(edge for span in spans for edge in span), len(sentence)]
        rows, pieces = [], []
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            if isinstance(piece := sentence[start:end], str):
                rows += [*self._matcher.rows(piece), SLOT]
                pieces.append(piece)
            else:
                rows += [*map(self._matcher.keys.exact, piece), SLOT]
                pieces.append(f" {_written(piece)} ")
        return Marked(rows[:-1], pieces)

    def _in_tokens(self, tokens: list[Any]) -> Iterator[Span]:
        parts = self._tokens
        names = self._word, "_".join(parts) or None, self._placeholder and PLACEHOLDER
        stem = stem_of(parts[0]) if parts else None
        for at, token in enumerate(tokens):
            if not isinstance(token, str):
                if not is_key(token) and not is_missing(token):
                    raise ValueError(f"A token must be a string or an id, not {token!r:.60}.")
                if is_key(token) and not isinstance(self._word, str) and token == self._word:
                    yield at, at + 1
            elif token in names:
                yield at, at + 1
            elif stem and token.startswith(stem):
                run = tokens[at : at + len(parts)]
                if len(run) == len(parts) and all(map(self._is_token, parts, run)):
                    yield at, at + len(parts)

    def _is_token(self, part: str, token: Any) -> bool:
        """Only a rule makes another token a mention, since ids too differ by short endings."""
        if not isinstance(token, str) or token == part:
            return isinstance(token, str)
        return bool(self._inflected and self._rules and self._rules(fold(part), fold(token)))

    def _in_text(self, text: str) -> Iterator[Span]:
        if self._placeholder and PLACEHOLDER in text:
            yield from (match.span() for match in _PLACEHOLDERS.finditer(text))
        haystack = level(text)
        for parts, folded in zip(self.needles, self._folded, strict=True):
            stem = stem_of(parts[0]) if self._inflected else parts[0]
            at = haystack.find(stem) if stem else -1
            while at >= 0:
                if span := self._match(text, haystack, at, parts, folded):
                    yield span
                at = haystack.find(stem, at + 1)

    def _match(
        self, text: str, haystack: str, start: int, parts: list[str], folded: list[str]
    ) -> Span | None:
        """The mention whose first word's stem stands at `start`, if there is one."""
        at, others = start, []
        if not parted(haystack, start):  # a rule may have put a prefix there
            if not (self._inflected and haystack.startswith(parts[0], start)):
                return None
            start = _LETTERS_BEFORE.match(haystack, 0, start).start()  # type: ignore[union-attr]
            if start == at:
                return None
        begin = start
        for number, (part, word) in enumerate(zip(parts, folded, strict=False)):
            if number:
                if not (gap := _GAP.match(haystack, at)):
                    return None
                begin = at = gap.end()
            whole = haystack.startswith(part, at)
            if whole and begin == at and parted(haystack, at + len(part)):
                at += len(part)
                continue
            if not (self._inflected and haystack.startswith(stem := stem_of(part), at)):
                return None
            at = LETTERS.match(haystack, at + len(part if whole else stem)).end()  # type: ignore[union-attr]
            others.append((word, fold(text[begin:at])))
        end = _VARIATION.match(text, at).end()  # type: ignore[union-attr]
        keys, written = self._matcher.keys, text[start:end]
        if others:
            known = keys.row("_".join(written.split())) >= 0
            if not all(is_form(*pair, known, self._matcher, self._rules) for pair in others):
                return None
        elif (
            [fold(written)] != folded
            and bare(written).isalpha()
            and keys.folded(fold(written)) >= 0
        ):
            return None  # another word, but for its accents
        return None if self._is_part(text, start, end) else (start, end)

    def _is_part(self, text: str, start: int, end: int) -> bool:
        """Whether a match is within a known word, as "don" is in "don't"."""
        if not (text[start - 1 : start].strip() or text[end : end + 1].strip()):
            return False
        keys = self._matcher.keys
        for segment in SEGMENT.finditer(text, max(start - _REACH, 0), end + _REACH):
            first, last = segment.span()
            if first <= start and end <= last and last - first > end - start:
                if segment.lastgroup == "run":
                    starts, ends = range(max(first, start - 3), start + 1), range(end, last + 1)[:4]
                    around = (text[i:j] for i in starts for j in ends if j - i > end - start)
                    return any(keys.row(each) >= 0 for each in around)
                pair = fold(text[start:end]), fold(segment[0])
                return keys.row(segment[0]) >= 0 and not (self._rules and self._rules(*pair))
        return False


def _written(part: str | list[Any]) -> str:
    return " ".join(part.split() if isinstance(part, str) else map(str, part))


def _as_sentences(word: Any, sentences: Any) -> list[Any]:
    """An empty cell becomes an empty sentence."""
    if sentences is None or isinstance(sentences, str):
        return [] if sentences is None else [sentences]
    if hasattr(sentences, "columns"):
        raise ValueError(f"The sentences for {word!r} are a table. Pass one of its columns.")
    each = sentences if isinstance(sentences, Iterable) else [sentences]
    if len(found := list(islice(each, MAX_SENTENCES + 1))) > MAX_SENTENCES:
        raise ValueError(f"{word!r} has over {MAX_SENTENCES:,} sentences. A sample will do.")
    for number, sentence in enumerate(found):
        if is_missing(sentence):
            found[number] = ""
        elif isinstance(sentence, bytes) or not hasattr(sentence, "__len__"):
            raise ValueError(
                f"A sentence for {word!r} must be a string or a list of tokens, "
                f"not {sentence!r:.60}."
            )
    return found
