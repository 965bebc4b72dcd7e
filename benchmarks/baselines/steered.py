"""Constrained decoding by the tuned path or by transformers' `generate`, on the same network and grammar.

    steered.py tuned|generate MODEL_FOLDER RECORDS

Untrained weights would write answers of any length, so each step's scores are computed and then overruled by
the gold answer's token. Both sides thus write exactly the gold.
"""

import sys

import torch

import absacli
from absacli.core.grammar import Grammar
from absacli.core.labels import Schema
from absacli.core.search import search
from absacli.models.generator_files import load_generator, open_writer
from absacli.models.plain_search import padded
from absacli.models.seq2seq_steps import Seq2SeqSteps
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import Card, Generation
from absacli.runtime.generating import views_of

BATCH = 32
side, folder, source = sys.argv[1:]
records = list(absacli.read(source))
card = Card("seq2seq", "tasd", folder, Schema().grown(records, True), generation=Generation(orders=["ACP"]))
if side == "tuned":
    generator = open_writer(card, None, "cpu", None, Decoding()).generator
else:
    generator = load_generator(card, None, torch.device("cpu"), torch.float32)
jobs = [views_of(card, record, "")[0] for record in records]
form, grammar = jobs[0].linearizers[0], Grammar(generator.vocabulary)
inputs = list(map(generator.input, jobs))
golds = [generator.vocabulary.answer(form.pieces(form.arranged(r["text"], r["labels"]))) for r in records]


def tuned(batch, states, gold):
    steps = Seq2SeqSteps(generator.network, *padded([each.source for each in batch], "cpu"))

    def steered(asks, count):
        answers = zip(asks, steps(asks, count), strict=True)
        return [reply._replace(best=[(gold[ask.row][len(reply.past) - 1], 0.0)]) for ask, reply in answers]

    return search(steered, [each.prompt for each in batch], states, 1, 512)


def generate(batch, states, gold):
    def steer(written, scores):
        for row, tokens in enumerate(gold):
            scores[row, tokens[min(written.shape[1], len(tokens)) - 1]] += 1e6
        return scores

    return generator.plain_search(batch, states, 1, 512, logits_processor=[steer])


by_length = sorted(range(len(inputs)), key=lambda at: len(inputs[at].source))
plain_batches = (by_length[start : start + BATCH] for start in range(0, len(inputs), BATCH))
with torch.no_grad():
    for places in generator.batches(inputs, 1) if side == "tuned" else plain_batches:
        gold, states = [golds[at] for at in places], [grammar.start(jobs[at]) for at in places]
        written = {"tuned": tuned, "generate": generate}[side]([inputs[at] for at in places], states, gold)
        assert [each.tokens for each in written] == gold
