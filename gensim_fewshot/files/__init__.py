"""Atomic writes, and the formats of model, vector and cluster files."""
