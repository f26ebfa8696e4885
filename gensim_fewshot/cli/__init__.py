"""The `gensim-fewshot` command."""

from .main import main

__all__ = ["main"]
