"""`python -m gensim_fewshot`."""

from .cli import main

main(prog_name="gensim-fewshot")
