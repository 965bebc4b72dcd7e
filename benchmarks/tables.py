"""The papers' tables. A2, A3 and A7 use `absacli train`'s defaults; the rest are cut short for two cores."""

from statistics import mean

from common import (
    PAPERS_PROTOCOL,
    SEMEVAL_LANGUAGES,
    TRANSFER_LANGUAGES,
    absacli,
    f1,
    main,
    pooled,
    report,
    semeval,
    trained,
    transfer,
)
from encoders import on_tuples, tested

TASKS = ("acsa", "e2e", "acte", "tasd")
TRANSFER_TARGETS = [lang for lang in TRANSFER_LANGUAGES if lang != "en"]
LACA_LANGUAGES = ("es", "fr", "nl", "ru")
ENGLISH = ("--backbone", "FacebookAI/roberta-base", "--lora", 16)
DIMABSA_EPOCHS = {
    "eng_restaurant": 4,
    "eng_laptop": 1,
    "zho_restaurant": 1,
    "zho_laptop": 1,
    "zho_finance": 3,
}


def from_semeval(data, scratch, *languages):
    (dev := scratch / "dev.jsonl").write_bytes(semeval(data, "dev", *languages))
    return trained(scratch, "--task", "tasd", "--dev", dev, input=semeval(data, "train", *languages))


def english(data, scratch):
    """Several rows go on from this model."""
    (shared := scratch.with_name("A2")).mkdir(exist_ok=True)
    return from_semeval(data, shared, "en")


def table(row, data, model, languages=SEMEVAL_LANGUAGES, tasks=TASKS):
    for task in tasks:
        predict, scores = ("predict", "--model", model, "--task", task, "--device", "cpu"), {}
        for lang in languages:
            predicted = absacli(*predict, input=semeval(data, "test", lang))
            scores[lang] = f1(predicted, "--task", task, *PAPERS_PROTOCOL)
        report(row, task=task, mean=mean(scores.values()), **scores)


def zero_shot(data, scratch):
    table("A2", data, english(data, scratch))


def with_translations(data, scratch):
    """The transfer paper's translations of its English set. No review was written in a target language."""
    source = (transfer(data, "en", "train_b"), "--parallel")
    records = b"".join(
        absacli("augment", "translate", *source, transfer(data, lang, "train_translated_b"), "--lang", lang)
        for lang in LACA_LANGUAGES
    )
    model = trained(scratch, "--init", english(data, scratch), "--epochs", 1, input=records)
    table("A2, with translations", data, model, LACA_LANGUAGES, ["e2e"])


def supervised(data, scratch):
    table("A3", data, from_semeval(data, scratch, "en", *SEMEVAL_LANGUAGES))


def few_shot(data, scratch):
    for shots in (10, 100, 1000):
        spanish = absacli("balance", "--take", shots, input=semeval(data, "train", "es"))
        model = trained(scratch, "--init", english(data, scratch), input=spanish)
        table(f"A7, {shots} records", data, model, ["es"], ["tasd"])


def cross_lingual(data, scratch):
    """Every target has English among its sources, so the five models share that stage."""
    scores, start = {}, english(data, scratch)
    for target in TRANSFER_TARGETS:
        others = [lang for lang in TRANSFER_TARGETS if lang != target]
        foreign = pooled({lang: transfer(data, lang, "train_b") for lang in others})
        model = trained(scratch, "--init", start, "--lora", 16, "--epochs", 1, input=foreign)
        predicted = absacli("predict", transfer(data, target, "test"), "--lang", target, "--model", model)
        scores[target] = f1(predicted, "--task", "tasd", *PAPERS_PROTOCOL, "--multiset")
    report("A4", mean=mean(scores.values()), **scores)


def quads(data, scratch):
    for kind, corpus, task in (
        ("asqp", "rest16", "asqp"),
        ("acos", "rest16", "asqp"),
        ("aste", "rest14", "aste"),
    ):
        folder = data / "tuples" / kind / corpus
        on_tuples(f"A5, {kind} {corpus}", folder, task, scratch, *ENGLISH, "--epochs", 7)


def dimensions(data, scratch):
    for corpus, epochs in DIMABSA_EPOCHS.items():
        (train,) = (data / "dimabsa").glob(f"{corpus}_train_*")
        tasks = ("dimasr", "dimaste", "dimasqp") if corpus == "eng_restaurant" else ("dimasr",)
        dev = data / "dimabsa" / f"{corpus}_dev_task{len(tasks)}.jsonl"
        backbone = ENGLISH if corpus.startswith("eng") else ()
        model = trained(scratch, train, "--dev", dev, "--task", tasks[-1], "--epochs", epochs, *backbone)
        for number, task in enumerate(tasks, 1):
            tested(f"A6, {corpus}", model, data / "dimabsa" / f"{corpus}_test_task{number}.jsonl", task)


if __name__ == "__main__":
    first_paper = {"A2": zero_shot, "A2-translations": with_translations, "A3": supervised, "A7": few_shot}
    main(__doc__, {**first_paper, "A4": cross_lingual, "A5": quads, "A6": dimensions})
