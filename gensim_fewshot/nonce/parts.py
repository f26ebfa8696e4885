"""What was learned from text, as parts that say what they are."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._util.jit import Array

# With an encoder, the last two stand in for the fit's own. Those are kept, to work without torch.
ENCODED = ("encoder", "encoder mixer", "encoder calibration")


@dataclass(frozen=True)
class Part:
    """One thing learned, with the `settings` that it was learned under.

    `inputs` and `outputs` name what it reads and gives, in the order of its weights. If it has an
    array "rows", each of its arrays has one entry for each of those words.
    """

    kind: str
    arrays: dict[str, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    version: int = 1

    def select(self, entries: Array) -> "Part":
        return replace(self, arrays={name: each[entries] for name, each in self.arrays.items()})


class Fit(dict[str, Part]):
    """Parts by kind. Any may be absent, if there was too little text to fit it on."""

    def plus(self, *parts: Part) -> "Fit":
        return Fit(self | {part.kind: part for part in parts})

    def only(self, *kinds: str) -> "Fit":
        return Fit({kind: self[kind] for kind in kinds if kind in self})

    def in_use(self, kind: str) -> Part | None:
        return self.get(f"encoder {kind}", self.get(kind))

    @property
    def base(self) -> "Fit":
        """All but the encoder."""
        return Fit({kind: part for kind, part in self.items() if kind not in ENCODED})

    def with_encoder(self, encoder: Part) -> "Fit":
        """What was learned about the same weights still holds, wherever they are now."""
        revision = self["encoder"].settings["revision"] if "encoder" in self else None
        return (self if revision == encoder.settings["revision"] else self.base).plus(encoder)

    def with_encoder_of(self, earlier: "Fit") -> "Fit":
        """What was learned about the encoder holds as long as the mixer that it grew from."""
        same = self.get("mixer") is earlier.get("mixer")
        return self.plus(*earlier.only(*(ENCODED if same else ENCODED[:1])).values())

    @property
    def tokens(self) -> int:
        """The size of the largest text fitted on."""
        return self["text"].settings["tokens"] if "text" in self else 0

    def within(self, memory_size: int) -> "Fit":
        """With only the youngest slots of the memory and of parts with the same rows."""
        if "memory" not in self:
            return self
        slots = np.sort(np.argsort(self["memory"].arrays["ages"], kind="stable")[:memory_size])
        rows = self["memory"].arrays["rows"]
        slotted = (p for p in self.values() if np.array_equal(p.arrays.get("rows", -1), rows))
        return self.plus(*(part.select(slots) for part in slotted))
