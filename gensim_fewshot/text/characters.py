"""The forms under which two spellings count as one: Unicode's, case, and accents."""

from collections.abc import Callable
from unicodedata import normalize

import regex

_INVISIBLE = regex.compile(
    r"(?V1)[\p{Format}--\p{Join_Control}--\p{Emoji_Component}--\p{Prepended_Concatenation_Mark}]"
)
_APOSTROPHE = regex.compile(r"(?V1)[[\p{Quotation_Mark}&&\p{Word_Break=MidNumLet}]\u02bc]")
# Marks that people leave out. Those that make another letter, or a vowel of it, are not among them.
_OPTIONAL = regex.compile(
    r"(?V1)[[\p{Diacritic}&&\p{Mn}--\p{ccc=Kana_Voicing}--\p{ccc=Virama}--\p{Line_Break=SA}]"
    r"\p{Variation_Selector}\p{Emoji_Modifier}\p{Join_Control}]"
)
# NFKC would glue the letters "TM" to a product's name, and a zero-width space is a space.
_SPACES = regex.compile("[\u2122\u2120\u200b]")


class _Table(dict[int, str]):
    """For `str.translate`. It asks about each character once."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._convert(chr(code)))


def _plain(character: str) -> str:
    return _INVISIBLE.sub("", _APOSTROPHE.sub("'", character)).replace("\u2010", "-")


def _level(character: str) -> str:
    return found if len(found := bare(character)) == 1 else lower(character)


_PLAIN, _LEVEL = _Table(_plain), _Table(_level)


def unify(text: str) -> str:
    """One spelling for the Unicode forms of the same text."""
    return text if text.isascii() else normalize("NFKC", _SPACES.sub(" ", text)).translate(_PLAIN)


def lower(text: str) -> str:
    """By Unicode's simple mapping, character for character. Python's adds a dot to U+0130."""
    return text.replace("\u0130", "i").lower()


def fold(text: str) -> str:
    """What two spellings share if they differ only in Unicode form or case."""
    return text.lower() if text.isascii() else lower(unify(text)).replace("\u03c2", "\u03c3")


def bare(text: str) -> str:
    """What they share if they differ in accents and variation marks too."""
    if text.isascii():
        return text.lower()
    return normalize("NFC", _OPTIONAL.sub("", normalize("NFD", unify(text))).upper().casefold())


def level(text: str) -> str:
    """As near to `bare` as can be with a character for each, so that positions carry over."""
    return text.lower() if text.isascii() else text.translate(_LEVEL)
