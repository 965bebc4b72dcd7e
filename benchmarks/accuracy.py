"""The built-in models' accuracy, what int8 costs them, and how evenly `balance` balances."""

import json
from collections import Counter
from statistics import mean

from common import (
    BUILT_IN,
    PAPERS_PROTOCOL,
    SEMEVAL_LANGUAGES,
    TRANSFER_LANGUAGES,
    absacli,
    f1,
    main,
    pooled,
    report,
    transfer,
)

M_ABSA_LANGUAGES = ("en", "de", "zh", "sw")


def semeval(model, precision):
    def run(data, scratch):
        options = ("--model", model, "--domain", "restaurant", "--device", "cpu", "--precision", precision)
        scores = {
            lang: f1(
                absacli("predict", data / "semeval2016" / lang / "test.xml", *options),
                *("--task", "tasd", *PAPERS_PROTOCOL),
            )
            for lang in SEMEVAL_LANGUAGES
        }
        row = "A1 SemEval-2016 test, TASD"
        report(row, model=model, precision=precision, mean=mean(scores.values()), **scores)

    return run


def m_absa(model):
    def run(data, scratch):
        scores, options = {}, ("--model", model, "--device", "cpu", "--rejects", scratch / "broken")
        for folder in sorted((data / "m-absa").iterdir()):
            for lang in M_ABSA_LANGUAGES:
                (dev,) = (folder / lang).glob("dev.txt*")
                predicted = absacli("predict", dev, "--domain", folder.name, *options)
                scores[folder.name, lang] = [f1(predicted, "--task", task) for task in ("tasd", "e2e")]
        for part in ("all", *dict.fromkeys(name for side in zip(*scores, strict=True) for name in side)):
            chosen = [pair for key, pair in scores.items() if part in ("all", *key)]
            tasd, e2e = map(mean, zip(*chosen, strict=True))
            report("A1 M-ABSA dev", model=model, of=part, tasd=tasd, e2e=e2e)

    return run


def spread(jsonl):
    """A category's largest share of a language's opinions less its smallest; the mean, in points."""
    counts = {lang: Counter() for lang in TRANSFER_LANGUAGES}
    for record in map(json.loads, jsonl.splitlines()):
        counts[record["lang"]].update(opinion["category"] for opinion in record["labels"])
    shares = [[c[name] / c.total() for c in counts.values()] for name in set().union(*counts.values())]
    return 100 * mean(max(each) - min(each) for each in shares)


def balance(data, scratch):
    def every_language(name):
        return pooled({lang: transfer(data, lang, name) for lang in TRANSFER_LANGUAGES})

    whole = every_language("train")
    ours = absacli("balance", "--by", "lang", "--size", 1162, input=whole)
    sizes = Counter(json.loads(line)["lang"] for line in ours.splitlines())
    report(
        "D1",
        sizes=sizes,
        ours=spread(ours),
        paper=spread(every_language("train_b")),
        unbalanced=spread(whole),
    )


if __name__ == "__main__":
    rows = {}
    for model in BUILT_IN:
        row = "A1" if model == "default" else f"A1-{model}"
        rows[f"{row}-semeval"], rows[f"{row}-fp32"] = semeval(model, "int8"), semeval(model, "fp32")
        rows[f"{row}-m-absa"] = m_absa(model)
    main(__doc__, rows | {"D1": balance})
