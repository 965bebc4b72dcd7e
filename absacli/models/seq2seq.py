"""The encoder-decoder of the `seq2seq`, `dlo` and `mvp` methods."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from absacli.core.answers import Job
from absacli.core.grammar import State
from absacli.core.languages import mbart_code
from absacli.core.search import Written, search
from absacli.models.generator import Example, Generator, Input, Search
from absacli.models.plain_search import padded
from absacli.models.seq2seq_steps import TUNED, Seq2SeqSteps
from absacli.models.vocabulary import Vocabulary
from absacli.runtime.folder import Card

BATCH_TOKENS = {"cpu": 2048}
GPU_BATCH_TOKENS = 8192


class Seq2Seq(Generator):
    def __init__(self, card: Card, network: Any, tokenizer: Any) -> None:
        super().__init__(card, network, tokenizer, Vocabulary(tokenizer))
        self._frames: dict[str | None, tuple[list[int], list[int], list[int]]] = {}

    def input(self, job: Job) -> Input:
        codes = self.card.generation.languages
        code = mbart_code(job.lang, codes) if codes else None
        if code not in self._frames:
            self._frames[code] = self._frame(code)
        before, after, start = self._frames[code]
        source = self.vocabulary.text(job.linearizers[0].source(job.text, job.given))
        return Input([*before, *source, *after], start)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        logits, targets = self._forced(self._encoded([each.input for each in batch]), batch)
        return functional.cross_entropy(logits, targets, reduction="sum")

    @torch.no_grad()
    def entropies(self, inputs: Sequence[Input], targets: Sequence[Sequence[list[int]]]) -> list[float]:
        """For each list of targets, the entropy of the output, summed over all of their positions."""
        encoded, sums = self._encoded(inputs), []
        for each in targets:
            scores = self._forced(encoded, list(map(Example, inputs, each, strict=True)))[0].log_softmax(-1)
            sums.append(-float(torch.dot(scores.exp().flatten(), scores.flatten())))
        return sums

    def tuned_search(self) -> Search | None:
        return self._search if self.network.config.model_type in TUNED else None

    def batches(self, inputs: Sequence[Input], beams: int) -> Iterator[list[int]]:
        places = sorted(range(len(inputs)), key=lambda at: len(inputs[at].source))
        budget, spent = BATCH_TOKENS.get(self.network.device.type, GPU_BATCH_TOKENS), 0

        def batch_of(at: int) -> int:
            nonlocal spent
            spent += len(inputs[at].source) * (1 + beams) // 2
            return spent // budget

        return (list(batch) for _, batch in groupby(places, batch_of))

    def _search(
        self, inputs: Sequence[Input], states: Sequence[State], beams: int, limit: int
    ) -> list[Written]:
        steps = Seq2SeqSteps(self.network, *padded([each.source for each in inputs], self.network.device))
        return search(steps, [each.prompt for each in inputs], states, beams, limit)

    def _frame(self, code: str | None) -> tuple[list[int], list[int], list[int]]:
        """The tokens before and after a source, and those that start the decoder."""
        tokenizer = self.tokenizer
        if code is None:
            framed, bare = tokenizer("a")["input_ids"], self.vocabulary.text("a")
            at = framed.index(bare[0])
            start = getattr(self.network.config, "decoder_start_token_id", None)
            return framed[:at], framed[at + len(bare) :], [tokenizer.pad_token_id if start is None else start]
        tokenizer.src_lang = code
        # mBART-50 puts the code before a text, and mBART-25 after it. A target is shifted round by one.
        before, after = list(tokenizer.prefix_tokens), list(tokenizer.suffix_tokens)
        return before, after, [after[-1], *before]

    def _encoded(self, inputs: Sequence[Input]) -> dict[str, Any]:
        ids, mask = padded([each.source for each in inputs], self.network.device)
        encoded = self.network.get_encoder()(input_ids=ids, attention_mask=mask)
        return {"encoder_outputs": encoded, "attention_mask": mask}

    def _forced(self, encoded: dict[str, Any], batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """The logits at each token of the targets, and those tokens."""
        device = self.network.device
        fed, _ = padded([[*each.input.prompt, *each.target[:-1]] for each in batch], device)
        targets, real = padded([[-1] * (len(each.input.prompt) - 1) + each.target for each in batch], device)
        # The output matrix is most of the work, and would be spent on padding too.
        head = self.network.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, inputs: inputs[0][real.bool()]):
            logits = self.network(decoder_input_ids=fed, use_cache=False, **encoded).logits
        return logits.float(), targets[real.bool()]
