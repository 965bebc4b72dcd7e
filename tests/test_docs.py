"""The docs' examples.

Those fenced as `sh` or `python` are run. Those fenced as `bash` need a GPU, a server or an installation.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from helpers import ROOT, absacli, saved, toy_quads, toy_records
from huggingface_hub.constants import HF_HUB_CACHE

import absacli as api
from absacli.cli.main import app
from absacli.training.settings import RECIPES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [
    (f"{page.stem}-{number}", kind, code)
    for page in PAGES
    for number, (kind, code) in enumerate(re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M))
]
TRAINS = re.compile(r"absacli[ .]train|--method llm")


@pytest.fixture(scope="module")
def files(model, tmp_path_factory):
    """The files that the examples name."""
    folder, records = tmp_path_factory.mktemp("examples"), toy_records()[:40]
    raw = [{"text": record["text"], "city": "Brno"} for record in records[:8]]
    run = [record | {"predictions": record["labels"]} for record in records]
    transfer = [record | {"id": n} for n, record in enumerate(toy_records() * 10)]
    languages = ("cs", "en", "es", "fr", "nl", "ru")
    contents = {
        "reviews.csv reviews.xlsx reviews.jsonl": raw,
        "train.xml dev.xml test.xml spanish.xml labelled.xlsx corrected.xlsx train.json": records,
        "run.jsonl new-1.jsonl new-2.jsonl old-1.jsonl old-2.jsonl": run,
        "train.jsonl dev.jsonl test.jsonl": toy_quads(dimensional=True)[:40],
        "answers.jsonl": [record | {"generated": "none"} for record in records],
        " ".join(
            f"S/{lang}/{part}.xml" for lang in ("en", "es") for part in ("train", "dev", "test")
        ): records,
        " ".join(f"T/{lang}/train.json.gz" for lang in languages): transfer,
        "T/en/train_b.json.gz T/es/train_translated_b.json.gz": transfer[:40],
    }
    for names, content in contents.items():
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            api.write([{"id": n} | record for n, record in enumerate(content, 1)], folder / name)
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copytree(model, folder / "my-model")
    saved(folder / "my-generator", "#!/bin/sh\ncat answers.jsonl\n").chmod(0o755)
    absacli("model", "prepare")
    absacli("model", "prepare", "embedder")
    return folder


@pytest.fixture(scope="module")
def tiny_hub(encoder, make_encoder, backbone, tmp_path_factory):
    """A hub cache with tiny models under the real names. The built-in model keeps its own commit."""
    hub = tmp_path_factory.mktemp("hub")
    for name, folder in {
        "FacebookAI/xlm-roberta-base": make_encoder("bert", num_hidden_layers=RECIPES["span"].layers),
        "google-bert/bert-base-multilingual-cased": encoder,
        "google/flan-t5-base": backbone("t5"),
        "HuggingFaceTB/SmolLM2-135M-Instruct": backbone("llama"),
    }.items():
        repo = hub / f"models--{name.replace('/', '--')}"
        shutil.copytree(folder, repo / "snapshots" / ("0" * 40))
        (repo / "refs").mkdir()
        saved(repo / "refs" / "main", "0" * 40)
    for real in Path(HF_HUB_CACHE).glob("models--FacebookAI--xlm-roberta-base/snapshots/*"):
        (hub / real.relative_to(HF_HUB_CACHE)).symlink_to(real)
    return {"HF_HUB_CACHE": str(hub), "HF_HUB_OFFLINE": "1"}


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        pytest.param(kind, code, id=name, marks=[pytest.mark.slow] * bool(TRAINS.search(code)))
        for name, kind, code in BLOCKS
        if kind in ("sh", "python")
    ],
)
def test_an_example_runs(kind, code, files, request, tmp_path):
    folder = shutil.copytree(files, tmp_path / "here")
    path = os.pathsep.join([str(Path(sys.executable).parent), str(folder), os.environ["PATH"]])
    hub = request.getfixturevalue("tiny_hub") if TRAINS.search(code) else {}
    program = ["bash", "-euo", "pipefail"] if kind == "sh" else [sys.executable]
    env = os.environ | hub | {"PATH": path, "S": "S", "T": "T"}
    run = subprocess.run(
        [*program, "-c", code], cwd=folder, env=env, input="", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_the_examples_that_are_not_run_name_real_options():
    commands, calls = typer.main.get_command(app).commands, 0
    for _, kind, code in BLOCKS:
        for name, rest in (
            re.findall(r"absacli (\w+)([^|;\n]*)", code.replace("\\\n", "")) if kind == "bash" else ()
        ):
            known = {option for param in commands[name].params for option in param.opts}
            assert set(re.findall(r" (--?[a-z][a-z-]*)", rest)) <= known
            calls += 1
    assert calls


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall("^#+ (.*)", (page.parent / path if path else page).read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in ("", *slugs), (page.name, path, anchor)
