"""The papers' tables with `absacli train`'s defaults. On two cores a row can take hours."""

from statistics import mean

from common import SEMEVAL_LANGUAGES, absacli, f1, main, pooled, report
from encoders import PAPERS_PROTOCOL, on_tuples, trained, transfer

TASKS = ("acsa", "e2e", "acte", "tasd")
TRANSFER_TARGETS = ("cs", "es", "fr", "nl", "ru")
ENGLISH = "FacebookAI/roberta-base"


def semeval(data, part, *languages):
    return pooled({lang: data / "semeval2016" / lang / f"{part}.xml" for lang in languages})


def from_semeval(scratch, records, dev):
    (scratch / "dev.jsonl").write_bytes(dev)
    return trained(scratch, "--task", "tasd", "--dev", scratch / "dev.jsonl", input=records)


def table(row, data, model, languages=SEMEVAL_LANGUAGES, tasks=TASKS):
    for task in tasks:
        predict, scores = ("predict", "--model", model, "--task", task, "--device", "cpu"), {}
        for lang in languages:
            predicted = absacli(*predict, input=semeval(data, "test", lang))
            scores[lang] = f1(predicted, "--task", task, *PAPERS_PROTOCOL)
        report(row, task=task, mean=mean(scores.values()), **scores)


def zero_shot(data, scratch):
    table("A2", data, from_semeval(scratch, semeval(data, "train", "en"), semeval(data, "dev", "en")))


def supervised(data, scratch):
    parts = (semeval(data, part, "en", *SEMEVAL_LANGUAGES) for part in ("train", "dev"))
    table("A3", data, from_semeval(scratch, *parts))


def few_shot(data, scratch):
    for shots in (10, 100, 1000):
        spanish = absacli("balance", "--take", shots, input=semeval(data, "train", "es"))
        model = from_semeval(scratch, semeval(data, "train", "en") + spanish, semeval(data, "dev", "en"))
        table(f"A7, {shots} records", data, model, ["es"], ["tasd"])


def cross_lingual(data, scratch):
    scores = {}
    for target in TRANSFER_TARGETS:
        others = [lang for lang in ("en", *TRANSFER_TARGETS) if lang != target]
        foreign = pooled({lang: transfer(data, lang, "train_b") for lang in others})
        model = trained(scratch, "--task", "tasd", input=foreign)
        predicted = absacli("predict", transfer(data, target, "test"), "--lang", target, "--model", model)
        scores[target] = f1(predicted, "--task", "tasd", *PAPERS_PROTOCOL, "--multiset")
    report("A4", mean=mean(scores.values()), **scores)


def quads(data, scratch):
    for kind, corpus, task in (
        ("asqp", "rest16", "asqp"),
        ("acos", "rest16", "asqp"),
        ("aste", "rest14", "aste"),
    ):
        on_tuples(f"A5, {kind} {corpus}", data / "tuples" / kind / corpus, task, ENGLISH, scratch)


if __name__ == "__main__":
    main(__doc__, {"A2": zero_shot, "A3": supervised, "A7": few_shot, "A4": cross_lingual, "A5": quads})
