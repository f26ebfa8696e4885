"""Brown clusters: exchange makes the classes, and merges make their tree."""
