"""Hashed positional cues (Li, Wang and de Melo 2018, section II.A): what stands beside a word.

Cues 0 to 3 are the paper's: the word before, the word after, the two before and the two after.
Cue 4 is the pair of words around.
"""

from typing import Any

import numpy as np

from .._util.jit import Array, below, helper, scramble

AROUND = 4


@helper
def cue_bin(
    ids: Array, start: int, end: int, at: int, cue: int, hashes: Array, buckets: int
) -> Any:
    """The bin of one cue of position `at` in the sentence ids[start:end], or -1 if it has none."""
    side = 1 if cue & 1 else -1
    near = at + side
    far = at + 1 if cue == AROUND else at + side * (1 + cue // 2)  # near again, for a one-word cue
    if min(near, far) < start or far >= end or ids[near] < 0 or ids[far] < 0:
        return -1
    pair = np.uint64(hashes[ids[near]]) << np.uint64(32) | np.uint64(hashes[ids[far]])
    return below(scramble(pair + scramble(cue + 1)), buckets)
