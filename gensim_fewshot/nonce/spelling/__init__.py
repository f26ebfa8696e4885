"""What a word's spelling says of its vector, learned from the vocabulary alone."""
