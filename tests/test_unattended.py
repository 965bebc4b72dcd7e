"""What a cron job meets: no terminal, a bare environment, signals, a damaged cache, and hostile sizes."""

import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
import warm
from helpers import ABSACLI, absacli, jsonl, saved, toy_records

from absacli.runtime.catalog import _is_damaged
from absacli.runtime.compiled import compiled_folder
from absacli.runtime.folder import read_card

TEXT = "The pizza was great. Très bien 👍"


def test_a_good_run_is_silent_in_a_bare_environment(model, cache, tmp_path):
    source = saved(tmp_path / "in.csv", f"stars;what they wrote\n5;{TEXT}\n")
    (folder := tmp_path / "read-only").mkdir(0o555)
    env = {"PATH": "/usr/bin:/bin", "ABSACLI_CACHE": str(cache), "ABSACLI_MODEL": str(model)}
    for args in (["convert"], ["predict"], ["summarize"]):
        run = subprocess.run([ABSACLI, *args, source], env=env, cwd=folder, capture_output=True)
        assert (run.returncode, run.stderr) == (0, b"")
        assert TEXT in run.stdout.decode() and b"\x1b" not in run.stdout
    assert b"FOOD#QUALITY" in run.stdout and not list(folder.iterdir())
    loud = subprocess.run([ABSACLI, "--verbose", "convert", source], env=env, capture_output=True)
    assert b"the text is in the column" in loud.stderr


def test_training_is_silent_too(encoder, toy_file, tmp_path, monkeypatch):
    monkeypatch.delenv("ABSACLI_VERBOSE")
    run = warm.absacli(
        "train", toy_file, "--backbone", encoder, "--task", "tasd", "--epochs", 1, "-o", tmp_path
    )
    assert run.out + run.err == ""


def test_an_endpoint_in_the_environment_yields_to_a_local_model(model):
    env = {"ABSACLI_ENDPOINT": "not a URL"}
    assert absacli("predict", "-t", TEXT, "-m", model, env=env).records[0]["predictions"]
    assert "URL is malformed" in absacli("predict", "-t", TEXT, env=env, status=2).err


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_a_prediction_cleanly(model, stop):
    with subprocess.Popen(
        [ABSACLI, "predict", "-m", model],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        bufsize=0,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"The pizza was great.\n")
        assert process.stdout.readline()
        process.send_signal(stop)
        assert (process.wait(30), process.stderr.read().strip()) == (128 + stop, b"")


def test_threads_change_no_result_and_reach_the_libraries(model):
    one, three = (absacli("predict", "-m", model, "--threads", n, input=toy_records()).out for n in (1, 3))
    assert one == three
    script = """
from absacli.cli.main import app
app(standalone_mode=False)
import torch
print(torch.get_num_threads())
"""
    command = [sys.executable, "-c", script, "model", "prepare", model, "--threads", "1"]
    assert subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "2"}) == b"1\n"


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(model, tmp_path, monkeypatch):
    good, sound = absacli("predict", "-m", model, "-t", TEXT).out, compiled_folder(read_card(model))
    monkeypatch.setenv("ABSACLI_CACHE", str(tmp_path))
    copy = shutil.copytree(sound, tmp_path / sound.name, copy_function=shutil.copy)
    assert not absacli("predict", "-m", model, "-t", TEXT).err  # new times alone are no damage
    largest = max(copy.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(bytes(largest.stat().st_size))
    assert not absacli("model", "info", model).records[0]["prepared"]
    run = absacli("predict", "-m", model, "-t", TEXT)
    assert "damaged" in run.err and run.out == good
    (copy / "tokenizer.json").unlink()
    assert not absacli("model", "info", model).records[0]["prepared"]


def test_a_download_that_was_cut_short_is_noticed(encoder, tmp_path):
    for name in ("model.safetensors", "tokenizer.json", "config.json"):
        assert not _is_damaged(encoder / name)
        assert _is_damaged(saved(tmp_path / name, (encoder / name).read_bytes()[:-9]))


def test_a_strangers_folder_runs_no_code(backbone, toy_file, tmp_path):
    folder, options = tmp_path / "m", ("--method", "seq2seq", "--epochs", 1)
    warm.absacli(
        "train",
        "--backbone",
        backbone("mbart50"),
        "--lang",
        "en",
        *options,
        "-o",
        folder,
        input=toy_records()[:8],
    )
    inside, proof = folder / "generator", tmp_path / "ran"
    saved(inside / "theirs.py", f"open({str(proof)!r}, 'w')")
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM"), "theirs.Model")
    for name, more in {
        "config.json": {"auto_map": classes, "attn_implementation": "no owner/no kernel"},
        "tokenizer_config.json": {"auto_map": {"AutoTokenizer": ["theirs.Tokenizer"] * 2}},
    }.items():
        saved(inside / name, json.dumps(json.loads((inside / name).read_text()) | more))
    predict = ("predict", "-m", folder, "--lang", "en", "--max-tokens", 8, "-t", "Fine.")
    assert warm.absacli(*predict).records and not proof.exists()
    (inside / "model.safetensors").rename(inside / "pytorch_model.bin")
    assert "it lacks" in absacli(*predict, status=2).err


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.jsonl", lambda: jsonl([{"text": "a" * 1_000_001}]), "1,000,000"),
        ("a.jsonl", lambda: '{"text": "", "a": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}\n", "nested"),
        ("a.json", lambda: '[{"text": "", "a": ' + "[" * 1_000_000, "nested"),
        ("a.xml", lambda: "<Reviews>" + "<a>" * 1_000_000, "100 levels"),
        ("a.txt.gz", lambda: gzip.compress(b"a" * 10**7) * 400, "16,000,000"),
        ("a.csv.gz", lambda: gzip.compress(b'text\n"') + gzip.compress(b"a\n" * 10**7) * 200, "a.csv.gz:2"),
        ("a.txt", lambda: "Fine.####" + "[" * 100_000 + "\n", "a.txt:1"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_what_is_past_a_limit_is_refused_in_little_time_and_memory(name, make, message, tmp_path):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [ABSACLI, "convert", saved(tmp_path / name, make()), "-o", os.devnull]
    run = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert run.returncode == 1 and message in run.stderr and "Traceback" not in run.stderr
