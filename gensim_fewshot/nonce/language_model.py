"""A pretrained masked language model, behind plain arrays. Only this module imports torch."""

import functools
import hashlib
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._util.jit import Array
from ..errors import NoEncoderError

try:
    import huggingface_hub
    import torch
    import transformers
except ImportError as error:
    raise NoEncoderError(
        "Guessing with an encoder needs torch and transformers: pip install "
        "'gensim-fewshot[encoder]'"
    ) from error

_SAFE = {"trust_remote_code": False}
_BATCH = 32
_MANY = 256  # passages, from which half precision is worth its slightly different results
_SIDE = 48  # tokens on either side of the mask, at most
_LOADING = threading.Lock()


def revision_of(name: str) -> str:
    """The hub's present commit for a name, or a hash of a folder's weights."""
    if Path(name).is_dir():
        digest = hashlib.sha256()
        for path in sorted(Path(name).glob("*.safetensors")):
            with path.open("rb") as file:
                for block in iter(functools.partial(file.read, 2**20), b""):
                    digest.update(block)
        return f"sha256:{digest.hexdigest()}"
    try:
        return Path(huggingface_hub.hf_hub_download(name, "config.json")).parent.name
    except Exception as error:  # the client raises its own errors, and those of its transport
        raise ValueError(
            f"The encoder {name!r} is not a folder, and the hub did not give it: {error}"
        ) from None


def load(name: str, revision: str) -> "LanguageModel":
    with _LOADING:
        return _load(name, revision)


@functools.lru_cache(maxsize=2)
def _load(name: str, revision: str) -> "LanguageModel":
    options: dict[str, Any] = {**_SAFE, "revision": revision}
    if not re.fullmatch("[0-9a-f]{40}", revision):
        if not Path(name).is_dir() or revision_of(name) != revision:
            raise ValueError(
                f"The folder {name} no longer holds the encoder that these vectors were fitted "
                "with. Call fit_memory(encoder=FOLDER) with its new place."
            )
        options = _SAFE
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # its report on unused weights alarms people
    try:
        model, loaded = transformers.AutoModelForMaskedLM.from_pretrained(
            name, use_safetensors=True, output_loading_info=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    except Exception as error:  # a foreign model can fail in any way
        reason = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"Cannot load the encoder {name!r}. It must be a masked language model with "
            f"safetensors weights, and need no code of its own. {reason}"
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError(f"The encoder {name!r} has no tokenizer. Save that to its folder too.")
    if loaded["missing_keys"] or tokenizer.mask_token_id is None or model.config.is_encoder_decoder:
        raise ValueError(
            f"The encoder {name!r} cannot fill in a masked word. Models for sentences or for "
            "classifying have lost that part: use the one that it was made from."
        )
    return LanguageModel(model, tokenizer)


class LanguageModel:
    """`words[i]` is token i if that is a whole word, and `embeddings[i]` is its vector."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._tokenizer, self._lock = tokenizer, threading.Lock()
        self.embeddings: Array = model.get_input_embeddings().weight.detach().float().numpy()
        self.embeddings = self.embeddings[: len(tokenizer)]
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.float().to(self._device).eval()
        # The head then scores the vocabulary only at the mask, which saves a third of the time.
        self._model.base_model.register_forward_hook(self._keep_mask)
        frame = tokenizer(tokenizer.mask_token)["input_ids"]
        at = frame.index(tokenizer.mask_token_id)
        self._frame = frame[:at], frame[at + 1 :]
        longest = getattr(model.config, "max_position_embeddings", None) or 512
        self._side = max(min(_SIDE, (longest - len(frame) - 2) // 2), 1)
        texts = tokenizer.batch_decode([[i] for i in range(len(self.embeddings))])
        tokens, special = self._tokens([f" {t.strip()}" for t in texts]), tokenizer.all_special_ids
        self.words: list[str | None] = [
            text.strip() if ids == [i] and i not in special and re.search(r"\w", text) else None
            for i, (text, ids) in enumerate(zip(texts, tokens, strict=True))
        ]

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        """A user's "[MASK]" stays text."""
        texts = [text.encode("utf-8", "replace").decode() for text in texts]
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self._tokenizer(texts, **options)["input_ids"]

    def _keep_mask(self, module: Any, inputs: Any, output: Any) -> None:
        states = output.last_hidden_state
        output.last_hidden_state = states[torch.arange(len(states)), self._masks][:, None]

    def fill(
        self, passages: Sequence[tuple[str, str]], weights: Array, count: int
    ) -> tuple[Array, Array]:
        """The likeliest tokens between each two texts, and their probabilities times `weights`."""
        count = min(count, len(weights))
        tokens, odds = (np.zeros((len(passages), count), kind) for kind in (np.int64, np.float32))
        if not passages:
            return tokens, odds
        # Without these instructions, half precision is slower.
        half = len(passages) >= _MANY and torch.cpu.get_capabilities().get("avx512_bf16", False)
        with self._lock, torch.inference_mode(), torch.autocast("cpu", enabled=half):
            heads = self._tokens([before.rstrip() for before, _ in passages])
            tails = self._tokens([after for _, after in passages])
            heads = [self._frame[0] + each[-self._side :] for each in heads]
            tails = [each[: self._side] + self._frame[1] for each in tails]
            mask = self._tokenizer.mask_token_id
            rows = [[*head, mask, *tail] for head, tail in zip(heads, tails, strict=True)]
            order, scale = np.argsort(list(map(len, rows))), torch.tensor(weights).to(self._device)
            for some in np.split(order, range(_BATCH, len(order), _BATCH)):
                self._masks = torch.tensor([len(heads[i]) for i in some])
                chances = self._logits([rows[i] for i in some]).float().softmax(dim=1)
                best = (chances[:, : len(weights)] * scale).topk(count)
                tokens[some], odds[some] = best.indices.cpu().numpy(), best.values.cpu().numpy()
        return tokens, odds

    def _logits(self, rows: list[list[int]]) -> Any:
        lengths, padding = torch.tensor(list(map(len, rows))), self._tokenizer.pad_token_id or 0
        ids = torch.tensor([row + [padding] * (len(rows[-1]) - len(row)) for row in rows])
        present = (torch.arange(ids.shape[1]) < lengths[:, None]).long()
        inputs = {"input_ids": ids.to(self._device), "attention_mask": present.to(self._device)}
        return self._model(**inputs).logits[:, 0]
