"""Stochastic gradient descent over arrays. Nothing here knows of gensim's objects."""
