"""A compiled model's tokenizer, which loads its whole vocabulary only once that pays.

Building a unigram model of 250,000 pieces takes most of a second. A text can only be cut into pieces that
stand in it, so a model of just those gives the same tokens.
"""

import json
import sqlite3
from contextlib import closing
from functools import cached_property
from pathlib import Path

from tokenizers import Tokenizer
from tokenizers.models import Unigram

from absacli.runtime.folder import TOKENIZER
from absacli.runtime.windows import Encoded, encode_with, for_plain_text

PIECES, FRAME = "pieces.sqlite", "frame.json"
LOOKED_UP = 20_000
"""The letters to look up before loading everything."""
_LOOK_UP = """
    SELECT piece, score, id FROM pieces WHERE piece IN (SELECT value FROM json_each(?))
    UNION SELECT * FROM always ORDER BY id
"""


def save_tokenizer(tokenizer: Tokenizer, compiled: Path) -> None:
    tokenizer.save(str(compiled / TOKENIZER), pretty=False)
    spec = json.loads(tokenizer.to_str())
    model, added = spec["model"], spec["added_tokens"]
    if model["type"] != "Unigram" or model["byte_fallback"] or model["unk_id"] is None:
        return
    if not all(token["special"] for token in added):  # they are matched before the model sees the text
        return
    rows = [(piece, score, number) for number, (piece, score) in enumerate(model["vocab"])]
    # The worst score sets the price of an unknown letter.
    always = rows[model["unk_id"]], min(rows, key=lambda row: row[1])
    with closing(sqlite3.connect(compiled / PIECES)) as database, database:
        for table, values in (("pieces", sorted(rows)), ("always", always)):
            database.execute(f"CREATE TABLE {table} (piece TEXT PRIMARY KEY, score, id) WITHOUT ROWID")
            database.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", values)
    frame = {
        "tokenizer": json.dumps(spec | {"model": model | {"vocab": [], "unk_id": None}, "added_tokens": []}),
        "unknown": model["unk_id"],
        "longest": max(len(piece) for piece, _, _ in rows),
    }
    (compiled / FRAME).write_text(json.dumps(frame))


class LazyTokenizer:
    def __init__(self, compiled: Path) -> None:
        self._compiled, self._letters_left = compiled, LOOKED_UP
        if (compiled / FRAME).exists():
            frame = json.loads((compiled / FRAME).read_bytes())
            self._frame = Tokenizer.from_str(frame["tokenizer"])
            self._unknown, self._longest = frame["unknown"], frame["longest"]
        else:
            self._letters_left = -1
            self("")  # any other kind is loaded now

    def __call__(self, text: str) -> Encoded:
        self._letters_left -= len(text)
        return encode_with(self._whole, text) if self._letters_left < 0 else self._looked_up(text)

    @cached_property
    def _whole(self) -> Tokenizer:
        return for_plain_text(Tokenizer.from_file(str(self._compiled / TOKENIZER)))

    def _looked_up(self, text: str) -> Encoded:
        frame = self._frame
        normal = frame.normalizer.normalize_str(text) if frame.normalizer else text
        words = dict(frame.pre_tokenizer.pre_tokenize_str(normal)) if frame.pre_tokenizer else [normal]
        parts = {
            word[start : start + size]
            for word in words
            for start in range(len(word))
            for size in range(1, min(self._longest, len(word) - start) + 1)
        }
        address = f"{(self._compiled / PIECES).absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute(_LOOK_UP, [json.dumps(list(parts), ensure_ascii=False)]).fetchall()
        numbers = [number for _, _, number in rows]
        small = Tokenizer(Unigram([row[:2] for row in rows], numbers.index(self._unknown)))
        for step in ("normalizer", "pre_tokenizer", "post_processor"):
            setattr(small, step, getattr(frame, step))
        ids, offsets = encode_with(small, text)
        return [numbers[at] for at in ids], offsets
