"""The commands that need no model, from the shell and Python, at three sizes and on four kinds of text.

A time is given as a multiple of a bare `json.loads` and `json.dumps` loop over the same file.
"""

import itertools
import json
import random
import re
import sys

from common import ABSACLI, BASELINES, absacli, cost, main, report

from absacli.core.record import moved

SIZES = (1, 1_000, 100_000)
TEXTS = {"de-short": ("de", 1), "de-long": ("de", 8), "zh-short": ("zh", 1), "zh-long": ("zh", 8)}
"""A language, and the sentences in a record."""
TASD = ("term", "category", "polarity")
# What each command is in Python. `records` is the file, as `read` gives it.
COMMANDS = {
    "convert": "records",
    "convert --to csv": "write(records, os.devnull, format='csv') or ()",
    "convert --to semeval": None,
    "convert --sentences": None,
    "balance --dedupe": "balance(records, dedupe=True)",
    "balance --take 100 --how cover": "balance(records, take=100, how='cover')",
    "augment reorder --task tasd": "reorder(records, task='tasd')",
    "augment translate --parallel {file} --lang xx": "translations(records, parallel=read(FILE), lang='xx')",
    "augment code-switch --parallel {file} --lang xx": (
        "code_switch(translations(records, parallel=read(FILE), lang='xx'))"
    ),
    "constrain --task tasd": "Constrainer(task='tasd').constrain(records)",
    "score --task tasd": "[score(records, task='tasd')]",
    "errors --task tasd": "errors(records, task='tasd')",
    "summarize": "summarize(records)",
}


def in_python(call, file):
    """The cost of a process that uses up what `call` gives."""
    names = ", ".join(["read", *re.findall(r"(?<![.\w])(\w+)\(", call)])
    start = f"import os; from absacli import {names}; FILE = {str(file)!r}; records = read(FILE)"
    return cost(sys.executable, "-c", f"{start}; [0 for _ in {call}]")


def review(sentences):
    text, labels = "", []
    for each in sentences:
        start = len(text)
        text += each["text"] + " "
        labels += [moved(opinion, text, start.__add__) for opinion in each["labels"]]
    return {"text": text, "labels": labels}


def sentences_in(lang, data, scratch):
    files = sorted((data / "m-absa").glob(f"*/{lang}/train.txt*"))
    converted = absacli("convert", *files, "--rejects", scratch / "broken")
    sentences = list({record["text"]: record for record in map(json.loads, converted.splitlines())}.values())
    random.Random(0).shuffle(sentences)
    first = next(at for at, record in enumerate(sentences) if record["labels"])  # one alone needs opinions
    return sentences[first:]


def write_input(file, sentences, size, length):
    """`size` sentences, in records of `length`, with predictions and a generator's answer."""
    endless = itertools.cycle(sentences)
    with file.open("w", encoding="utf-8") as out:
        for number in range(max(1, size // length)):
            record = review(itertools.islice(endless, length))
            record["text"] += str(number)
            guesses = [o | ({} if number % 3 else {"polarity": "neutral"}) for o in record["labels"]]
            written = [o | ({} if number % 3 else {"term": o["term"] and o["term"].upper()}) for o in guesses]
            answer = json.dumps([{key: o[key] for key in TASD} for o in written], ensure_ascii=False)
            print(
                json.dumps(record | {"predictions": guesses, "generated": answer}, ensure_ascii=False),
                file=out,
            )


def timing(lang, length):
    def run(data, scratch):
        sentences, file = sentences_in(lang, data, scratch), scratch / "input.jsonl"
        for size in SIZES:
            write_input(file, sentences, size, length)
            loop = cost(sys.executable, BASELINES / "json_loop.py", file).seconds
            for command, call in COMMANDS.items():
                words = [word.format(file=file) for word in command.split()]
                spent = cost(ABSACLI, *words, file, "--rejects", scratch / "broken")
                figures = {"seconds": spent.seconds, "loops": spent.seconds / loop, "mb": spent.megabytes}
                figures |= {"python_seconds": in_python(call, file).seconds} if call else {}
                report(command, lang=lang, sentences=size, sentences_a_record=length, **figures)

    return run


if __name__ == "__main__":
    main(__doc__, {name: timing(*kind) for name, kind in TEXTS.items()})
