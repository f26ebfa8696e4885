"""Text in, integer ids out. Everything downstream reads ids."""
