"""Hub translators: flan-t5-base for real, and the others' language conventions on tiny seeded models."""

import json

import pytest
import sentencepiece
import torch
import transformers
from helpers import opinion, saved, toy_records, tuples
from warm import absacli

from absacli import AbsaError
from absacli.core.languages import language
from absacli.models.translator import HubTranslator


@pytest.mark.slow
def test_flan_t5_translates_text_and_terms():
    text = "The room is small. We like the music."
    labels = [opinion(text, "room", "ROOMS", "negative"), opinion(text, "music", "AMBIENCE", "positive")]
    options = ["--translator", "google/flan-t5-base", "--lang", "de"]
    _, german, mixed, _ = absacli(
        "augment", "code-switch", *options, input=[{"text": text, "labels": labels}]
    ).records
    assert german["labels"] == [
        opinion(german["text"], "Zimmer", "ROOMS", "negative"),
        opinion(german["text"], "Musik", "AMBIENCE", "positive"),
    ]
    assert tuples([german, mixed], "lang") == [("de",), (None,)]
    assert mixed["text"] == "The Zimmer is small. We like the Musik."


def tiny(kind, folder):
    texts = iter(record["text"] for record in toy_records())
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_prefix=folder / "sp", vocab_size=60, minloglevel=2
    )
    pieces = [line.split("\t")[0] for line in (folder / "sp.vocab").read_text().splitlines()[3:]]
    names = ["<s>", "<pad>", "</s>", "<unk>", *pieces, *([">>deu<<", ">>fra<<"] if kind == "marian" else [])]
    vocabulary = {name: at for at, name in enumerate(names)}
    listing, model = str(saved(folder / "vocab.json", json.dumps(vocabulary))), str(folder / "sp.model")
    tokenizer = {
        "marian": lambda: transformers.MarianTokenizer(model, model, listing),
        "m2m100": lambda: transformers.M2M100Tokenizer(listing, model),
        "nllb": lambda: transformers.NllbTokenizer(vocabulary, []),
    }[kind]()
    sizes = {
        f"{side}_{name}": n
        for side in ("encoder", "decoder")
        for name, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
    }
    config = transformers.AutoConfig.for_model(
        "marian" if kind == "marian" else "m2m_100",
        **{
            "vocab_size": 400,
            "d_model": 16,
            "pad_token_id": 1,
            "eos_token_id": 2,
            "decoder_start_token_id": 2,
        },
        **sizes,
    )
    torch.manual_seed(0)
    for part in (tokenizer, transformers.AutoModelForSeq2SeqLM.from_config(config)):
        part.save_pretrained(folder / "model")
    return str(folder / "model")


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("kind", "first_input", "first_output"),
    [("marian", ">>deu<<", None), ("m2m100", "__fr__", "__de__"), ("nllb", "fra_Latn", "deu_Latn")],
)
def test_each_family_is_told_its_languages(kind, first_input, first_output, tmp_path, monkeypatch):
    folder = tiny(kind, tmp_path)
    translator, calls = HubTranslator(folder, language("de"), None, "cpu"), []
    generate = translator.model.generate

    def watched(**inputs):
        calls.append((inputs["input_ids"], generate(**inputs)))
        return calls[-1][1]

    monkeypatch.setattr(translator.model, "generate", watched)
    # An untrained model never ends its answer, which must not pass for a translation.
    assert translator.propose([{"text": "The pizza was great.", "lang": "fr"}], 0) == [None]
    ((inputs, outputs),) = calls
    assert translator.tokenizer.convert_ids_to_tokens(int(inputs[0, 0])) == first_input
    if first_output:
        assert translator.tokenizer.convert_ids_to_tokens(int(outputs[0, 1])) == first_output
    with pytest.raises(AbsaError, match="the model has no language"):
        HubTranslator(folder, language("kw"), None, "cpu")
