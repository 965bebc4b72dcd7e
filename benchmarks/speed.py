"""Speed and memory, each as a ratio of whole processes on the same cores. Run it on an idle machine."""

import itertools
import json
import sys

from common import ABSACLI, BASELINES, BUILT_IN, absacli, compare, cost, main, report
from huggingface_hub import snapshot_download

SENTENCES = 10_000
EPOCHS = 1
RECORDS = 500_000
PIPELINE = (sys.executable, BASELINES / "pipeline.py")


def warm_caches():
    """Neither side is timed while it downloads or compiles."""
    absacli("model", "prepare")
    snapshot_download(
        "FacebookAI/xlm-roberta-base", allow_patterns=["*.json", "*.model", "model.safetensors"]
    )


def distinct_sentences(data):
    """SemEval-2016 training sentences in seven languages, none of them twice."""
    files = sorted((data / "semeval2016").glob("*/train.xml"))
    return absacli("balance", *files, "--dedupe", "--take", SENTENCES, "--seed", 0)


def many(data, scratch):
    warm_caches()
    source = scratch / "sentences.jsonl"
    source.write_bytes(distinct_sentences(data))
    theirs = cost(*PIPELINE, source)
    for model in BUILT_IN:
        absacli("model", "prepare", model)
        ours = cost(ABSACLI, "predict", source, "--model", model, "--domain", "restaurant", "--device", "cpu")
        report(
            "S1",
            model=model,
            times_as_fast=theirs.seconds / ours.seconds,
            ours_a_second=SENTENCES / ours.seconds,
            pipeline_a_second=SENTENCES / theirs.seconds,
            ours_mb=ours.megabytes,
            pipeline_mb=theirs.megabytes,
        )


def one(data, scratch):
    warm_caches()
    text = "Die Pizza war super, aber der Kellner war unfreundlich."
    (scratch / "one.jsonl").write_text(json.dumps({"text": text}))
    ours, theirs = compare(
        (ABSACLI, "predict", "-t", text, "--device", "cpu"), (*PIPELINE, scratch / "one.jsonl"), 5
    )
    report(
        "S2",
        times_as_fast=theirs.seconds / ours.seconds,
        ours_seconds=ours.seconds,
        pipeline_seconds=theirs.seconds,
        ours_mb=ours.megabytes,
        pipeline_mb=theirs.megabytes,
    )


def training(data, scratch):
    """Our time includes the dev scores, the extra joined sentences, and calibration. Theirs has none."""
    warm_caches()
    english, source = data / "semeval2016" / "en", scratch / "train.jsonl"
    absacli("convert", english / "train.xml", "-o", source)
    sentences = EPOCHS * len(source.read_bytes().splitlines())
    options = ("--dev", english / "dev.xml", "--epochs", EPOCHS, "--device", "cpu", "-o", scratch / "ours")
    ours, theirs = compare(
        (ABSACLI, "train", source, *options),
        (sys.executable, BASELINES / "trainer.py", source, EPOCHS, scratch / "theirs"),
    )
    report(
        "S3",
        times_as_fast=theirs.seconds / ours.seconds,
        ours_a_second=sentences / ours.seconds,
        trainer_a_second=sentences / theirs.seconds,
        ours_mb=ours.megabytes,
        trainer_mb=theirs.megabytes,
    )


def predicted_file(data, scratch, size):
    records = list(map(json.loads, distinct_sentences(data).splitlines()))
    with (source := scratch / f"{size}.jsonl").open("w", encoding="utf-8") as out:
        for number, record in zip(range(size), itertools.cycle(records)):
            # Predictions that are right, wrong and missing in turn.
            guesses = [
                o | {"confidence": 0.5} | ({"polarity": "neutral"} if number % 3 else {})
                for o in record["labels"]
            ]
            print(
                json.dumps(record | {"id": number, "predictions": guesses[: number % 4]}, ensure_ascii=False),
                file=out,
            )
    return source


def plumbing(data, scratch):
    source = predicted_file(data, scratch, RECORDS)
    loop = (sys.executable, BASELINES / "json_loop.py", source)
    for name, command, baseline, repeats in (
        ("convert", ("convert", source), loop, 3),
        ("score", ("score", source), loop, 3),
        ("--help", ("--help",), (sys.executable, "-c", "import typer, rich"), 21),
    ):
        ours, theirs = compare((ABSACLI, *command), baseline, repeats)
        report(
            "S6",
            command=name,
            times_its_time=ours.seconds / theirs.seconds,
            ours_seconds=ours.seconds,
            ours_mb=ours.megabytes,
        )


def tenfold(name, small, large):
    report(
        "S5",
        command=name,
        times_the_time=large.seconds / small.seconds,
        times_the_memory=large.megabytes / small.megabytes,
        large_seconds=large.seconds,
        large_mb=large.megabytes,
    )


def streaming_growth(data, scratch):
    files = [predicted_file(data, scratch, size) for size in (100_000, 1_000_000)]
    for name in ("convert", "score", "errors", "balance --take 1000000", "summarize"):
        tenfold(name, *(cost(ABSACLI, *name.split(), file) for file in files))


def predicting_growth(data, scratch):
    """On M-ABSA, which has enough sentences for none to come twice."""
    warm_caches()
    files = sorted((data / "m-absa").glob("*/*/train.txt*"))
    everything = absacli("balance", *files, "--dedupe", "--rejects", scratch / "broken")
    small, half, large = (scratch / f"{times * SENTENCES}.jsonl" for times in (1, 5, 10))
    for file in (small, half, large):
        absacli("balance", "--take", file.stem, "--how", "random", "-o", file, input=everything)
    predict = (ABSACLI, "predict", "--domain", "restaurant", "--device", "cpu")
    plain = cost(*predict, large)
    tenfold("predict", cost(*predict, small), plain)
    cluster = cost(*predict, half, "--cluster", "local")
    report(
        "S5",
        command="predict --cluster local",
        share_of_plain_rate=plain.seconds / 2 / cluster.seconds,
        a_second=5 * SENTENCES / cluster.seconds,
    )


if __name__ == "__main__":
    growth = {"S5-streaming": streaming_growth, "S5-predict": predicting_growth}
    main(__doc__, {"S1": many, "S2": one, "S3": training, **growth, "S6": plumbing})
