"""Better vectors for rare words: smoothing by clusters, and refitting."""
