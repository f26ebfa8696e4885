"""Guess a word's vector from a few occurrences. Works on arrays, not on gensim's objects."""
