"""One real run of each generative method on English TASD, and the speed of constrained decoding."""

import json
import sys

from common import ABSACLI, BASELINES, PAPERS_PROTOCOL, absacli, compare, cost, f1, main, report, trained

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROTOCOL = ("--task", "tasd", *PAPERS_PROTOCOL)
SENTENCES = 128
# These runs show that a method works on two cores. They are far shorter than the papers'.
FEW_TO_TRAIN, FEW_TO_TEST = 600, 200


def english(data, part, size=None):
    file = data / "semeval2016" / "en" / f"{part}.xml"
    return absacli("balance", file, "--take", size, "--how", "random") if size else absacli("convert", file)


def on_english(data, scratch, *options, size=None):
    # With one epoch, dev has nothing to choose.
    (scratch / "dev.jsonl").write_bytes(english(data, "dev", size and 20))
    given = ("--dev", scratch / "dev.jsonl", "--task", "tasd")
    return trained(scratch, *given, *options, input=english(data, "train", size))


def tested(row, data, *options, size=None):
    predicted = absacli("predict", *options, input=english(data, "test", size))
    records = list(map(json.loads, predicted.splitlines()))
    known = {
        opinion["category"]
        for line in english(data, "train").splitlines()
        for opinion in json.loads(line)["labels"]
    }
    invalid = [
        found["category"] not in known or (found["term"] or "") not in record["text"]
        for record in records
        for found in record["predictions"]
    ]
    report(
        row,
        f1=f1(predicted, *PROTOCOL),
        tuples=len(invalid),
        invalid=sum(invalid),
        failed_answers=sum("status" in record for record in records),
    )


def briefly_trained(method, data, scratch):
    if method == "seq2seq":  # after as few steps as the others take, its answers never end
        options = ("--backbone", "google/flan-t5-small", "--epochs", 3, "--lr", 5e-4)
        return on_english(data, scratch, "--method", method, *options)
    options = ("--backbone", CHAT_MODEL if method == "llm" else "google-t5/t5-small", "--epochs", 1)
    return on_english(data, scratch, "--method", method, *options, "--lr", 1e-3, size=FEW_TO_TRAIN)


def seq2seq(data, scratch):
    model = briefly_trained("seq2seq", data, scratch)
    for decoding in ("exact", "bag", "free"):
        tested(f"seq2seq, {decoding}", data, "--model", model, "--decoding", decoding)


def brief(method):
    def run(data, scratch):
        tested(method, data, "--model", briefly_trained(method, data, scratch), size=FEW_TO_TEST)

    return run


def prompted(data, scratch):
    train = data / "semeval2016" / "en" / "train.xml"
    options = ("--method", "llm", "--model", CHAT_MODEL, "--schema", train, "--max-tokens", 128)
    absacli("balance", train, "--take", 10, "--how", "cover", "-o", scratch / "examples.jsonl")
    tested("llm, 0 shots", data, *options, size=FEW_TO_TEST)
    tested("llm, 10 shots", data, *options, "--examples", scratch / "examples.jsonl", size=FEW_TO_TEST)


def mt5_base_shaped(folder):
    """mT5-base's sizes with random weights, and XLM-R's tokenizer, which has as many pieces."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
    sizes = {"d_model": 768, "d_ff": 2048, "num_layers": 12, "num_heads": 12, "vocab_size": 250112}
    torch.manual_seed(0)
    network = transformers.MT5ForConditionalGeneration(transformers.MT5Config(**sizes))
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def decoding_speed(data, scratch):
    mt5_base_shaped(scratch / "mt5")
    source = scratch / "records.jsonl"
    source.write_bytes(english(data, "test", SENTENCES))
    script = (sys.executable, BASELINES / "steered.py")
    ours, theirs = compare(*((*script, side, scratch / "mt5", source) for side in ("tuned", "generate")))
    absacli("model", "prepare")
    span = cost(ABSACLI, "predict", source, "--domain", "restaurant", "--device", "cpu")
    report(
        "S4",
        times_as_fast=theirs.seconds / ours.seconds,
        ours_a_second=SENTENCES / ours.seconds,
        generate_a_second=SENTENCES / theirs.seconds,
        default_times_as_fast=theirs.seconds / span.seconds,
    )


if __name__ == "__main__":
    rows = {"seq2seq": seq2seq, "dlo": brief("dlo"), "mvp": brief("mvp"), "prompted": prompted}
    main(__doc__, rows | {"llm": brief("llm"), "S4": decoding_speed})
