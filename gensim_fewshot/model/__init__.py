"""gensim's objects, kept consistent: the bridge between them and the maths."""
