import functools
import os
import string

import pytest
from filelock import FileLock
from generators import make_generator
from helpers import saved, toy_records
from hypothesis import HealthCheck, settings
from warm import absacli

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["ABSACLI_VERBOSE"] = "1"  # the messages that a terminal gets


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """A folder for all the processes of one run of the tests."""
    return tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent


@pytest.fixture(scope="session", autouse=True)
def cache(shared):
    """An empty cache, so that every run of the tests compiles with today's code."""
    os.environ["ABSACLI_CACHE"] = str(shared / "cache")
    return shared / "cache"


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    def make(kind, **sizes):
        import torch
        import transformers

        words = {w.strip(".!").lower() for record in toy_records() for w in record["text"].split()}
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase, *".,!"]
        pieces += [*(f"##{letter}" for letter in string.ascii_lowercase), *sorted(words - set(pieces))]
        folder = tmp_path_factory.mktemp(kind)
        transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
        sizes = {
            "hidden_size": 48,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "intermediate_size": 96,
        } | sizes
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(pieces), pad_token_id=0, initializer_range=0.1, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def encoder(make_encoder):
    return make_encoder("bert", max_position_embeddings=64)


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("data") / "toy.jsonl", toy_records())


@pytest.fixture(scope="session")
def model(shared, encoder, toy_file, cache):
    """A tiny model that the real command trained on the toy language, and compiled."""
    folder, options = shared / "toy", ["--epochs", 30, "--batch-size", 8, "--patience", 0]
    with FileLock(shared / "toy.lock"):
        if not folder.exists():
            absacli("train", toy_file, "--dev", toy_file, "--backbone", encoder, *options, "-o", folder)
            absacli("model", "prepare", folder)
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return functools.cache(
        lambda kind, spread=1.0: make_generator(kind, tmp_path_factory.mktemp(kind), spread)
    )
