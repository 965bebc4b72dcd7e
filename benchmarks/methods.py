"""`predict` with each method, from the shell and Python, at two sizes and on four kinds of text.

The built-in models stand for the span method. An encoder's time does not depend on what it has learned, so
the papers' are barely trained. A generator is trained until its answers end.
"""

from commands import TEXTS, in_python, sentences_in, write_input
from common import ABSACLI, BUILT_IN, absacli, cost, main, report, trained, transfer
from encoders import restaurant
from generative import briefly_trained

ENCODED, GENERATED = 1_000, 32
"""Sentences in the larger input."""


def timed(row, model, size, data, scratch, aspect=None):
    absacli("model", "prepare", model)
    file, aspects = scratch / "input.jsonl", [aspect] if aspect else []
    command = (ABSACLI, "predict", file, "--model", model, "--domain", "restaurant", "--device", "cpu")
    command += ("--aspect", aspect) if aspect else ()
    call = f"Predictor({str(model)!r}, device='cpu').predict(records, domain='restaurant', aspects={aspects})"
    for number, (name, (lang, length)) in enumerate(TEXTS.items()):
        sentences = sentences_in(lang, data, scratch)
        # Start-up and the choice of interface do not depend on the kind of text.
        for count in (size,) if number else (1, size):
            write_input(file, sentences, count, length)
            spent = cost(*command)
            python = {} if number else {"python_seconds": in_python(call, file).seconds}
            report(row, text=name, sentences=count, seconds=spent.seconds, mb=spent.megabytes, **python)


def built_in(name):
    return lambda data, scratch: timed(f"span, {name}", name, ENCODED, data, scratch)


def encoder(method):
    def run(data, scratch):
        source = restaurant(data, "dev_task1") if method == "va" else transfer(data, "en", "train_b")
        few = absacli("balance", source, "--take", 64)
        model = trained(scratch, "--method", method, "--epochs", 1, input=few)
        timed(method, model, ENCODED, data, scratch, "food" if method == "va" else None)

    return run


def generator(method):
    return lambda data, scratch: timed(
        method, briefly_trained(method, data, scratch), GENERATED, data, scratch
    )


if __name__ == "__main__":
    rows = {name: built_in(name) for name in BUILT_IN}
    rows |= {method: encoder(method) for method in ("classifier", "hier-gcn", "va")}
    main(__doc__, rows | {method: generator(method) for method in ("seq2seq", "dlo", "mvp", "llm")})
