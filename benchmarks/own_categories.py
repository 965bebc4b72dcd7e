"""A user's own categories, and fine-tuning the built-in model on a few of their labels."""

import json
import shutil
from pathlib import Path

from common import ABSACLI, SEMEVAL_LANGUAGES, absacli, compare, cost, f1, main, report, semeval
from sklearn.metrics import accuracy_score, f1_score

NAMES = "food,drinks,service,ambience,location,restaurant"
LANGUAGES = ("en", *SEMEVAL_LANGUAGES)


def without_restaurants(scratch):
    """The built-in model, unable to lend the meaning of a category that only its restaurant domain has."""
    folder = scratch / "model"
    shutil.copytree(json.loads(absacli("model", "info"))["folder"], folder, dirs_exist_ok=True)
    card = json.loads((folder / "model.json").read_text())
    domains = card["schema"]["domains"]
    domains[""] = sorted({at for name, each in domains.items() if name != "restaurant" for at in each})
    (folder / "model.json").write_text(json.dumps(card))
    return folder


def named(data, scratch):
    records = semeval(data, "test", *LANGUAGES)
    labelled = b"".join(line for line in records.splitlines(keepends=True) if json.loads(line).get("labels"))
    for model, name in ((without_restaurants(scratch), "A8"), ("default", "A8, as shipped")):
        predicted = absacli("predict", "-m", model, "--categories", NAMES, "--task", "asc", input=labelled)
        pairs = [
            (gold["category"].split("#")[0].lower(), ours["category"])
            for record in map(json.loads, predicted.splitlines())
            for gold, ours in zip(record["labels"], record["predictions"], strict=True)
            if gold["term"]
        ]
        gold, ours = zip(*pairs, strict=True)
        macro = f1_score(gold, ours, labels=NAMES.split(","), average="macro")
        report(name, terms=len(gold), accuracy=100 * accuracy_score(gold, ours), macro_f1=100 * macro)


def naming_time(data, scratch):
    absacli("model", "prepare")
    absacli("model", "prepare", "embedder")
    file = scratch / "reviews.jsonl"
    file.write_bytes(
        absacli("balance", "--dedupe", "--take", 4000, "--seed", 0, input=semeval(data, "train", *LANGUAGES))
    )
    for size, source, repeats in ((4000, [file], 1), (1, ["-t", "The soup was cold."], 5)):
        plain = (ABSACLI, "predict", *source)
        ours, theirs = compare((*plain, "--categories", NAMES), plain, repeats)
        report("A8, time", sentences=size, ratio=ours.seconds / theirs.seconds, **ours._asdict())


def fine_tuned(data, scratch):
    def laptops(part):
        return absacli("convert", *(data / "tuples/aste/laptop14").glob(f"{part}.txt*"), "--task", "e2e")

    def tested(*options):
        return f1(absacli("predict", "--task", "e2e", *options, input=laptops("test")), "--task", "e2e")

    report("A9", records=0, f1=tested(), with_domain=tested("--domain", "laptop"))
    for size in (50, 200):
        labels, model = Path(scratch, "labels.jsonl"), scratch / str(size)
        labels.write_bytes(absacli("balance", "--take", size, "--seed", 0, input=laptops("train")))
        seconds, _ = cost(ABSACLI, "train", labels, "--init", "default", "-o", model)
        report("A9", records=size, f1=tested("--model", model), seconds=seconds)


if __name__ == "__main__":
    main(__doc__, {"A8": named, "A8-time": naming_time, "A9": fine_tuned})
