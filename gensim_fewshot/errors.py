"""Errors that a caller may want to tell apart. All are `ValueError`s."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import Self


class FixableError(ValueError):
    """A `problem`, and its `fix` in Python. The command line has its own words for the fix."""

    fix = ""
    words: Sequence[Any] = ()  # those that were refused, if words were

    def __init__(self, problem: str, fix: str | None = None) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, self.fix if fix is None else fix

    def __str__(self) -> str:
        return f"{self.problem}. {self.fix}".strip()


class WordExistsError(FixableError):
    fix = "Pass replace=True to overwrite it."


class NoMentionError(FixableError):
    fix = "Use the word itself, or ___, to mark its place. Each string is a whole sentence."


class NoSpellingError(NoMentionError):
    fix = "Give a sentence that uses it."


class NotFittedError(FixableError):
    fix = "Call fit_memory(corpus) first."


class NoCountsError(FixableError):
    fix = "Pass counts=, as a mapping of words to counts or as the training text."


class VectorFormatError(FixableError):
    """A file of vectors is not in the form that the arguments say."""


class UntrustedError(FixableError):
    fix = "That could run code. If you trust the file, pass trusted=True."


class NoEncoderError(FixableError, ImportError):
    fix = "To go on without it, call fit_memory(encoder=False)."


class NotHeldOutError(FixableError):
    fix = "If the vectors were not trained on the corpus, pass held_out=True instead."


class EmptyVocabularyError(FixableError, RuntimeError):
    fix = "Lower min_count until some word reaches it, or call build_vocab if you have not."


class CorpusError(TypeError, ValueError):
    """A corpus of the wrong kind. To gensim that is a TypeError."""


class NoColumnError(FixableError):
    fix = "Pass TextFiles(path, column=NAME), with the name of the one that holds the text."


class MissingKeyError(KeyError, ValueError):
    """To gensim, an unknown key is a KeyError."""

    __str__ = ValueError.__str__


class EncodingError(UnicodeDecodeError):
    """Its `reason` names the file, the line and the fix."""

    TEXT_FIX = "Save the file as UTF-8, or name its encoding with TextFiles(path, encoding=NAME)"

    @classmethod
    def at(cls, error: UnicodeDecodeError, file: object, line: int, fix: str = "") -> Self:
        reason = f"{error.reason}, in {file}, line {line}. {fix or cls.TEXT_FIX}"
        return cls(error.encoding, error.object, error.start, error.end, reason)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without this, it would come back from a Dask worker with no message."""
        return type(self), self.args
