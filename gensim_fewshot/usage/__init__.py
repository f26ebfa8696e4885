"""How the meaning of words differs between groups, times and domains."""
