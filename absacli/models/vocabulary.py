"""A generator's tokenizer, as grammars and training targets use it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from tokenizers import Tokenizer


class Vocabulary:
    def __init__(self, tokenizer: Any, more_stops: Iterable[int] = ()) -> None:
        self.stops = list(dict.fromkeys([tokenizer.eos_token_id, *more_stops]))
        self._tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._word = lru_cache(maxsize=1 << 17)(self._encode_word)
        self._anchors = {anchor: self.text(anchor) for anchor in ("a", "\n")}

    def text(self, text: str) -> list[int]:
        """A user's text, in which "</s>" is not a control token."""
        self._tokenizer.encode_special_tokens = True
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def markup(self, text: str) -> list[int]:
        self._tokenizer.encode_special_tokens = False
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def encode(self, piece: str) -> list[int]:
        """A word at a time, since the hundreds of spans of a text are made of a few words."""
        first, *words = piece.split(" ")
        tokens = list(self._word(first, "\n")) if first else []
        for word in words:
            tokens += self._word(word, "a")
        return tokens

    def answer(self, pieces: Iterable[str]) -> list[int]:
        return [*chain.from_iterable(map(self.encode, pieces)), self.stops[0]]

    def edges(self, text: str) -> Iterable[int]:
        return chain.from_iterable(self._tokenizer.encode(text, add_special_tokens=False).offsets)

    def decode(self, tokens: Sequence[int]) -> str:
        """With special tokens, so that `<unk>` shows where a letter was lost."""
        kept = [token for token in tokens if token not in self.stops]
        return str(self._tokenizer.decode(kept, skip_special_tokens=False)).strip()

    def _encode_word(self, word: str, anchor: str) -> Sequence[int]:
        """After an anchor, so that the tokenizer adds no space of its own at the start."""
        word = f" {word}" if anchor == "a" else word
        known, tokens = self._anchors[anchor], self.text(anchor + word)
        return tokens[len(known) :] if tokens[: len(known)] == known else self.text(word)
