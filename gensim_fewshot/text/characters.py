"""Unicode forms, case, and where words end."""

import re
import unicodedata

# Typographic quotes and dashes become ASCII, and invisible marks go.
_PLAIN = str.maketrans(
    "\u2018\u2019\u201a\u02bc\u201c\u201d\u201e\u2010\u2011",
    "''''\"\"\"--",
    "\u00ad\u200b\u2060\ufeff",
)


def unify(text: str) -> str:
    """One spelling for the Unicode forms of the same text."""
    if text.isascii():
        return text
    # Symbols are left alone: NFKC would glue the letters "TM" to a product's name.
    text = unicodedata.normalize("NFKC", re.sub("[\u2122\u2120]", " ", text))
    return text.translate(_PLAIN)


def lower(text: str) -> str:
    """Lower case, character for character, so that positions carry over."""
    if text.isascii():
        return text.lower()
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


def fold(text: str) -> str:
    """What two spellings share if they differ only in Unicode form or case."""
    return lower(unify(text))


def is_letter(character: str) -> bool:
    """Digits, underscores and combining marks (the vowels of Indic scripts) count too."""
    return character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M"


def is_unspaced(character: str) -> bool:
    """Whether a script runs its words together: Thai, Lao, Khmer, Myanmar, kana and Han."""
    ranges = ["\u0e00\u0eff", "\u1000\u109f", "\u1780\u17ff", "\u3040\u30ff", "\u3400\u9fff"]
    return character >= "\u0e00" and any(each[0] <= character <= each[1] for each in ranges)


def parted(left: str, right: str) -> bool:
    """Whether a word may end between two characters."""
    return not (is_letter(left) and is_letter(right)) or is_unspaced(left) or is_unspaced(right)


def joins(left: str, mark: str, right: str) -> bool:
    """Whether a mark lies within one word, as in "covid-19", "node.js", "O'Brien" and "1,000"."""
    if mark == ",":
        return left.isdigit() and right.isdigit()
    possessive = mark == "'" and right.lower() == "s"
    return mark in "-.'" and not possessive and is_letter(left[0]) and is_letter(right[0])
