"""Brown clusters, their files, and smoothing of rare words by them."""
