"""One real run of each encoder method, and the transfer paper's two comparisons with the span method.

The runs are sized for two cores: fewer epochs than the papers' at a higher rate, or a small encoder.
"""

import json

from common import PAPERS_PROTOCOL, TRANSFER_LANGUAGES, absacli, main, pooled, report, trained, transfer

ENGLISH = "sentence-transformers/all-MiniLM-L12-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tested(row, model, test, task, *protocol):
    predicted = absacli("predict", test, "--model", model, "--task", task, "--device", "cpu")
    scored(row, predicted, task, *protocol)


def scored(row, predicted, task, *protocol):
    score = json.loads(absacli("score", "--task", task, *protocol, input=predicted))
    measure, scale = ("rmse", 1) if "rmse" in score else ("f1", 100)
    interval = [round(scale * bound, 2) for bound in score["ci"]]
    report(row, task=task, **{measure: scale * score[measure]}, interval=interval)


def classifying(row, method, task, *options):
    def run(data, scratch):
        model = trained(
            scratch, transfer(data, "en", "train_b"), "--method", method, "--task", task, *options
        )
        tested(row, model, transfer(data, "en", "test"), task, *PAPERS_PROTOCOL)

    return run


def restaurant(data, part):
    return data / "dimabsa" / f"eng_restaurant_{part}.jsonl"


def regressor(data, scratch):
    given = (restaurant(data, "train_alltasks"), "--dev", restaurant(data, "dev_task1"))
    model = trained(scratch, *given, "--method", "va", "--epochs", 2, "--lr", 4e-5)
    tested("P3", model, restaurant(data, "test_task1"), "dimasr")


def prompted(data, scratch):
    examples = ("--examples", restaurant(data, "dev_task1"), "--shots", 10)
    some = absacli("balance", restaurant(data, "test_task1"), "--take", 100, "--how", "random")
    options = ("--method", "llm", "--model", CHAT_MODEL, "--task", "dimasr", *examples)
    scored("llm, 10 shots", absacli("predict", *options, input=some), "dimasr")


def dimensional(data, scratch):
    given = (restaurant(data, "train_alltasks"), "--dev", restaurant(data, "dev_task3"))
    model = trained(scratch, *given, "--backbone", ENGLISH, "--epochs", 6)
    for number, task in enumerate(("dimasr", "dimaste", "dimasqp"), 1):
        tested("span", model, restaurant(data, f"test_task{number}"), task)


def on_tuples(row, folder, task, scratch, *options):
    model = trained(scratch, folder / "train.txt", "--dev", folder / "dev.txt", *options)
    tested(row, model, folder / "test.txt", task)


def with_opinion_terms(task, corpus):
    def run(data, scratch):
        on_tuples(f"span, {corpus}", data / "tuples" / task / corpus, task, scratch, "--backbone", ENGLISH)

    return run


def compared(row, records, epochs, backbone, test, scratch):
    options = ("--task", "tasd", "--backbone", backbone, "--epochs", epochs)
    model = trained(scratch, *options, input=records)
    for task in ("tasd", "acsa"):
        tested(row, model, test, task, *PAPERS_PROTOCOL)


def spanish(data, scratch):
    """The epochs give each setting about as many sentences in all."""
    foreign = pooled({lang: transfer(data, lang, "train_b") for lang in TRANSFER_LANGUAGES if lang != "es"})
    english = absacli("convert", transfer(data, "en", "train_b"), "--lang", "en")
    ready = ("--parallel", transfer(data, "es", "train_translated_b"), "--lang", "es")
    for row, records, epochs in (
        ("CLT", foreign, 2),
        ("MT", absacli("augment", "translate", *ready, input=english), 10),
        ("code-switching", absacli("augment", "code-switch", *ready, input=english), 3),
    ):
        compared(f"Spanish, {row}", records, epochs, MULTILINGUAL, transfer(data, "es", "test"), scratch)


def english(data, scratch):
    records = absacli("convert", transfer(data, "en", "train_b"), "--lang", "en")
    for row, backbone in (("multilingual", MULTILINGUAL), ("English", ENGLISH)):
        compared(f"English, {row} encoder", records, 10, backbone, transfer(data, "en", "test"), scratch)


if __name__ == "__main__":
    rows = {
        "P1-acd": classifying("P1", "classifier", "acd", "--epochs", 6, "--lr", 6e-5),
        "P1-acsa": classifying("P1", "classifier", "acsa", "--epochs", 10, "--lr", 6e-5),
        "P2": classifying("P2", "hier-gcn", "acsa", "--epochs", 8),
        "acsa": classifying("span", "span", "acsa"),
        "P3": regressor,
        "prompted": prompted,
        "asqp": with_opinion_terms("asqp", "rest16"),
        "aste": with_opinion_terms("aste", "rest14"),
        "dimensional": dimensional,
        "spanish": spanish,
        "english": english,
    }
    main(__doc__, rows)
