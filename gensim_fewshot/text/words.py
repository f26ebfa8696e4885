"""The tokeniser: Unicode's word rules (UAX #29), as the `regex` library has them.

Two things are added, as the standard allows: a hyphen joins words, and # or @ may open one.
"""

import regex

_UNSPACED = r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Word_Break=Katakana}]"
_START = rf"(?=[\p{{L}}\p{{N}}\p{{Pc}}--{_UNSPACED}])"
_SIGN = r"(?<!\w)[#@](?=\w*\p{L})"
_WORD = rf"{_SIGN}(?=\w*{_UNSPACED})\w+|(?:{_SIGN})?{_START}.+?\b(?:-{_START}.+?\b)*"
_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}--\p{Latin_1_Supplement}])\X"
# The full stop of an initial, or of a title such as "Dr.", ends no sentence.
_STOP = r"\p{Sentence_Break=STerm}|(?<!(?<![\w'])(?:\p{Lu}\p{Ll}|\p{Cased}))\.(?!\w)"
_FLAGS = regex.V1 | regex.WORD

# A "run" is text in a script without spaces, where only a dictionary could find the words.
SEGMENT = regex.compile(
    rf"(?P<word>{_WORD}|{_EMOJI})|(?P<run>(?:(?={_UNSPACED})\X)+)|(?P<stop>{_STOP})|(?=\S)\X",
    _FLAGS,
)
GRAPHEME = regex.compile(r"\X")
# For want of a dictionary, a run falls into characters.
_TOKEN = regex.compile(
    rf"\n|{_WORD}|(?={_UNSPACED})(?:\p{{WB=Katakana}}+|\X)|{_EMOJI}|{_STOP}", _FLAGS
)
_LETTER = rf"[\w--{_UNSPACED}--\p{{Variation_Selector}}--\p{{Pc}}]"
_INSIDE = regex.compile(
    rf"(?<={_LETTER}){_LETTER}|[\p{{M}}--\p{{Variation_Selector}}]|(?<=\d)[.,]\d|(?<=\d[.,])\d",
    regex.V1,
)
LETTERS = regex.compile(rf"{_LETTER}*", regex.V1)
_PUNCTUATED = regex.compile(r"(?<=\w)[\p{Terminal_Punctuation}\p{Pe}\p{Quotation_Mark}]+$")
_OPENING = regex.compile(r"^[\p{Ps}\p{Quotation_Mark}--']+(?=\w)", regex.V1)
_STOPS = regex.compile(r"[.\p{Sentence_Break=STerm}]")


def tokens(lines: str) -> list[str]:
    """The words, the marks that end a sentence, and the line breaks, of unified text."""
    return _TOKEN.findall(lines)


def is_stop(token: str) -> bool:
    return _STOPS.fullmatch(token) is not None


def parted(text: str, at: int) -> bool:
    """Whether a position lies outside any run of letters, and outside any number."""
    return _INSIDE.match(text, at) is None


def ends_in_punctuation(key: str) -> bool:
    return _PUNCTUATED.search(key) is not None


def unpunctuated(key: str, start: bool, end: bool) -> str:
    """Without the opening marks at its `start`, and the closing ones at its `end`."""
    key = _OPENING.sub("", key) if start else key
    return _PUNCTUATED.sub("", key) if end else key
