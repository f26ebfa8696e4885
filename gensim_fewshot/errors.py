"""Errors that a caller may want to tell apart. All are `ValueError`s."""


class FixableError(ValueError):
    """A `problem`, and its `fix` in Python. The command line has its own words for the fix."""

    fix = ""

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
