"""The tuned decoder of T5, mT5 and mBART, on transformers' own layers.

Theirs takes one token of every row at a time. This takes any number for each beam, without padding, and
shares a text's cross-attention among its beams.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from absacli.core.search import Ask, Reply
from absacli.models.beam_tree import Layout, lay_out, replies

TUNED = ("t5", "mt5", "mbart")
LIKE_LENGTH = 1.2
"""The longest of the sources that are encoded together, over the shortest."""
type Part = Callable[[Tensor], Tensor]


class _Attention(NamedTuple):
    norm: Part
    query: Part
    key: Part
    value: Part
    out: Part


class _Layer(NamedTuple):
    own: _Attention
    cross: _Attention
    feed_forward: Part


class Seq2SeqSteps:
    """A `search.Model` for one batch of sources."""

    def __init__(self, network: Any, ids: Tensor, mask: Tensor) -> None:
        self.network, self.decoder, config = network, network.get_decoder(), network.config
        self.is_t5 = config.model_type != "mbart"
        self.heads = config.num_heads if self.is_t5 else config.decoder_attention_heads
        self.layers = (
            list(map(_t5_layer, self.decoder.block))
            if self.is_t5
            else list(map(_mbart_layer, self.decoder.layers))
        )
        real = mask.bool()
        encoded, self.source_mask = _encoded(network.get_encoder(), ids, real), real[:, None, None]
        self.sources = [
            [self._split(_spread(part(encoded), real)) for part in (cross.key, cross.value)]
            for _, cross, _ in self.layers
        ]
        self.caches = [[part[:, :, :0] for part in pair] for pair in self.sources]
        self.positions = ids[:, :0]
        self.lanes = {row: row for row in range(len(ids))}

    def __call__(self, asks: Sequence[Ask], count: int) -> list[Reply]:
        self._keep(list(dict.fromkeys(ask.row for ask in asks)))
        head, cached = self.network.get_output_embeddings().weight, self.positions.shape[1]
        layout = lay_out(asks, [self.lanes[ask.row] for ask in asks], cached, head)
        positions = _padded(layout.positions, layout)
        self.positions = torch.cat([self.positions, positions], 1)
        hidden, mask = self._embedded(layout, positions)
        for layer, cache, source in zip(self.layers, self.caches, self.sources, strict=True):
            normed = layer.own.norm(hidden)
            for at, part in enumerate((layer.own.key, layer.own.value)):
                cache[at] = _appended(cache[at], cached, self._split(_padded(part(normed), layout)))
            seen = [part[:, :, : mask.shape[-1]] for part in cache]
            hidden = hidden + self._attend(layer.own, normed, seen, mask, layout)
            normed = layer.cross.norm(hidden)
            hidden = hidden + self._attend(layer.cross, normed, source, self.source_mask, layout)
            if layer is self.layers[-1]:  # from here on, nothing else reads the forced tokens
                hidden = hidden[layout.lasts]
            hidden = layer.feed_forward(hidden)
        if not self.is_t5:
            bias = self.network.final_logits_bias[0]
            return replies(self.decoder.layer_norm(hidden), head, bias, asks, layout, count)
        config = self.network.config
        scaled = config.model_type == "t5" and config.scale_decoder_outputs
        hidden = self.decoder.final_layer_norm(hidden) * (config.d_model**-0.5 if scaled else 1)
        return replies(hidden, head, None, asks, layout, count)

    def _embedded(self, layout: Layout, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The first hidden states and the attention mask. One of them carries the positions."""
        hidden, mask = self.decoder.embed_tokens(layout.tokens), layout.mask.unsqueeze(1)
        if not self.is_t5:
            table = self.decoder.embed_positions
            return self.decoder.layernorm_embedding(
                hidden + table.weight[layout.positions + table.offset]
            ), mask
        longest = int(self.positions.max())
        by_distance = self.decoder.block[0].layer[0].SelfAttention.compute_bias(longest + 1, 1)[0, :, :, 0]
        distances = (positions.unsqueeze(2) - self.positions.unsqueeze(1)).clamp_(min=0)
        return hidden, by_distance[:, distances].transpose(0, 1) + mask

    def _attend(
        self, parts: _Attention, normed: Tensor, seen: list[Tensor], mask: Tensor, layout: Layout
    ) -> Tensor:
        queries, (keys, values) = self._split(_padded(parts.query(normed), layout)), seen
        mixed = scaled_dot_product_attention(queries, keys, values, mask, scale=1.0 if self.is_t5 else None)
        return parts.out(mixed[layout.lanes, :, layout.columns].flatten(1))

    def _split(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self.heads, -1).transpose(1, 2)

    def _keep(self, rows: list[int]) -> None:
        """Drop the finished rows."""
        if len(rows) < len(self.lanes):
            kept = torch.tensor([self.lanes[row] for row in rows], device=self.positions.device)
            self.lanes = {row: lane for lane, row in enumerate(rows)}
            self.positions, self.source_mask = self.positions[kept], self.source_mask[kept]
            for pair in (*self.sources, *self.caches):
                pair[:] = [part.index_select(0, kept) for part in pair]


def _encoded(encoder: Any, ids: Tensor, real: Tensor) -> Tensor:
    """The real tokens' states. Rows of like length are read together: a whole batch can be half padding."""
    lengths, states = real.sum(1), list[Tensor]()
    _, counts = (lengths.log() / math.log(LIKE_LENGTH)).long().unique_consecutive(return_counts=True)
    for rows, mask in zip(ids.split(counts.tolist()), real.split(counts.tolist()), strict=True):
        width = int(mask.sum(1).max())
        states.append(encoder(input_ids=rows[:, :width], attention_mask=mask[:, :width])[0][mask[:, :width]])
    return torch.cat(states)


def _spread(packed: Tensor, real: Tensor) -> Tensor:
    return packed.new_zeros(*real.shape, packed.shape[1]).index_put_((real,), packed)


def _padded(packed: Tensor, layout: Layout) -> Tensor:
    lanes = packed.new_zeros(*layout.mask.shape[:2], *packed.shape[1:])
    lanes[layout.lanes, layout.columns] = packed
    return lanes


def _appended(cache: Tensor, used: int, new: Tensor) -> Tensor:
    end = used + new.shape[2]
    if end > cache.shape[2]:
        old, cache = cache, new.new_empty(*new.shape[:2], end + max(end // 2, 16), new.shape[3])
        cache[:, :, :used] = old[:, :, :used]
    cache[:, :, used:end] = new
    return cache


def _t5_layer(block: Any) -> _Layer:
    own, cross, feed_forward = block.layer
    pairs = (own.layer_norm, own.SelfAttention), (cross.layer_norm, cross.EncDecAttention)
    first, second = (_Attention(norm, a.q, a.k, a.v, a.o) for norm, a in pairs)
    return _Layer(first, second, feed_forward)


def _mbart_layer(layer: Any) -> _Layer:
    pairs = (layer.self_attn_layer_norm, layer.self_attn), (layer.encoder_attn_layer_norm, layer.encoder_attn)
    first, second = (_Attention(norm, a.q_proj, a.k_proj, a.v_proj, a.out_proj) for norm, a in pairs)
    return _Layer(
        first, second, lambda x: x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
    )
