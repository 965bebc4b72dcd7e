"""The commands that need no model, from the shell and Python, at three sizes and on four kinds of text.

A time is given as a multiple of a bare `json.loads` and `json.dumps` loop over the same file.
"""

import itertools
import json
import re
import sys

from common import ABSACLI, BASELINES, absacli, cost, main, report

from absacli.core.record import moved

SIZES = (1, 1_000, 100_000)
SENTENCES_A_REVIEW = 8
# What each command is in Python. `records` is the file, as `read` gives it.
COMMANDS = {
    "convert": "records",
    "convert --to csv": "write(records, os.devnull, format='csv') or ()",
    "convert --to semeval": None,
    "convert --sentences": None,
    "balance --dedupe": "balance(records, dedupe=True)",
    "balance --take 100 --how cover": "balance(records, take=100, how='cover')",
    "augment reorder --task tasd": "reorder(records, task='tasd')",
    "score --task tasd": "[score(records, task='tasd')]",
    "errors --task tasd": "errors(records, task='tasd')",
    "summarize": "summarize(records)",
}
SCRIPT = "import os, sys; from absacli import {0}; records = read(sys.argv[1]); [0 for _ in {1}]"


def review(sentences):
    text, labels = "", []
    for each in sentences:
        start = len(text)
        text += each["text"] + " "
        labels += [moved(opinion, text, start.__add__) for opinion in each["labels"]]
    return {"text": text, "labels": labels}


def write_input(file, sentences, size, length):
    endless = itertools.cycle(sentences)
    with file.open("w", encoding="utf-8") as out:
        for number in range(size):
            record = review(itertools.islice(endless, length))
            record["text"] += str(number)
            guesses = [o | ({} if number % 3 else {"polarity": "neutral"}) for o in record["labels"]]
            print(json.dumps(record | {"predictions": guesses}, ensure_ascii=False), file=out)


def timing(lang, length):
    def run(data, scratch):
        files = sorted((data / "m-absa").glob(f"*/{lang}/train.txt*"))
        converted = absacli("convert", *files, "--rejects", scratch / "broken")
        sentences, file = list(map(json.loads, converted.splitlines())), scratch / "input.jsonl"
        sentences.sort(key=lambda record: not record["labels"])  # one record alone must have opinions
        for size in SIZES:
            write_input(file, sentences, max(1, size // length), length)
            loop = cost(sys.executable, BASELINES / "json_loop.py", file).seconds
            for command, call in COMMANDS.items():
                spent = cost(ABSACLI, *command.split(), file, "--rejects", scratch / "broken")
                figures = {"seconds": spent.seconds, "loops": spent.seconds / loop, "mb": spent.megabytes}
                if call:
                    names = ", ".join(["read", *re.findall(r"([a-z]+)\(", call)])
                    figures["python_seconds"] = cost(
                        sys.executable, "-c", SCRIPT.format(names, call), file
                    ).seconds
                report(command, lang=lang, sentences=size, sentences_a_record=length, **figures)

    return run


if __name__ == "__main__":
    lengths = {"short": 1, "long": SENTENCES_A_REVIEW}
    main(__doc__, {f"{lang}-{name}": timing(lang, n) for lang in ("de", "zh") for name, n in lengths.items()})
