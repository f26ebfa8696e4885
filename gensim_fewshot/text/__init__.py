"""From bytes to text, and from typed text to keys."""
