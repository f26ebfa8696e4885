"""`python -m gensim_fewshot`."""

from .cli.main import main

main(prog_name="gensim-fewshot")
