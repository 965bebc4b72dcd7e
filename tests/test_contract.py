"""What every command keeps to."""

import gzip
import json
import re
import select
import signal
import subprocess
import sys
import time

import pytest
from helpers import ABSACLI, absacli, jsonl, on_terminal, opinion, saved

TEXT = "The pizza was great."
LABELS = [opinion(TEXT, "pizza", "FOOD#QUALITY", "positive")]
GOOD = [
    {"id": f"r{n}", "text": TEXT, "labels": LABELS, "predictions": LABELS, "generated": "none"}
    for n in range(3)
]
BAD = jsonl(GOOD[:1]) + '{"text": "cut off\n' + jsonl(GOOD[1:])
STREAMING = ["convert", "balance", "predict", "constrain"]


@pytest.fixture(params=[*STREAMING, "score", "errors", "summarize", "translate", "code-switch", "reorder"])
def command(request, tmp_path_factory):
    if request.param == "predict":
        return ["predict", "--model", request.getfixturevalue("model")]
    if request.param in ("translate", "code-switch"):
        return ["augment", request.param, "--parallel", saved(tmp_path_factory.mktemp("p") / "p.jsonl", GOOD)]
    return {"reorder": ["augment", "reorder"], "errors": ["errors", "--summary"]}.get(
        request.param, [request.param]
    )


streaming = pytest.mark.parametrize("command", STREAMING, indirect=True)


def test_file_gzip_and_standard_input_agree(command, tmp_path):
    piped = absacli(*command, input=GOOD)
    packed = saved(tmp_path / "in.jsonl.gz", gzip.compress(jsonl(GOOD).encode()))
    absacli(*command, packed, "-o", tmp_path / "out.jsonl.gz")
    assert piped.records
    assert gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).decode() == piped.out


def test_a_bad_line_stops_the_run_and_keeps_the_old_output(command, tmp_path):
    old = saved(tmp_path / "out.jsonl", "old")
    run = absacli(*command, saved(tmp_path / "in.jsonl", BAD), "-o", old, status=1)
    assert "in.jsonl:2: invalid JSON" in run.err
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_rejects_sets_bad_lines_aside(command, tmp_path):
    run = absacli(*command, "--rejects", tmp_path / "bad.jsonl", input=BAD)
    assert run.out == absacli(*command, input=GOOD).out
    assert "set aside 1 line" in run.err
    rejected = json.loads((tmp_path / "bad.jsonl").read_text())
    assert (rejected["where"], rejected["input"]) == ("<stdin>:2", '{"text": "cut off')


def test_bad_usage_exits_with_2(command, tmp_path):
    source = saved(tmp_path / "in.jsonl", GOOD)
    assert "nowhere.jsonl: no such file" in absacli(*command, "nowhere.jsonl", status=2).err
    assert "can't write" in absacli(*command, source, "-o", tmp_path / "no" / "out.jsonl", status=2).err
    assert "--rejects" in absacli(*command, source, "--rejects", source, status=2).err
    assert source.read_text() == jsonl(GOOD)


@streaming
def test_ids_order_and_other_fields_pass_through(command):
    records = [{"id": id, "text": TEXT, "store": {"no": 10**30}} for id in (7, "007", 1.5)] + [{"text": ""}]
    records = [record | {"generated": "none"} for record in records]
    out = absacli(*command, input=records).records
    assert [record["id"] for record in out] == [7, "007", 1.5, 4]
    assert out[0]["store"] == {"no": 10**30}


@streaming
def test_a_slow_producer_gets_each_answer_at_once(command):
    with subprocess.Popen(
        [ABSACLI, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for record in GOOD:
            process.stdin.write(jsonl([record]).encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["id"] == record["id"]
    assert process.returncode == 0


@streaming
def test_a_closed_pipe_ends_quietly(command, tmp_path):
    source = saved(tmp_path / "in.jsonl", GOOD * 10_000)
    with subprocess.Popen(
        [ABSACLI, *command, source], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@streaming
def test_a_terminal_gets_a_view_that_text_cannot_steer(command, tmp_path):
    record = {"id": "\x1b[2J", "text": "[bold]Nice[/bold] \x1b]0;title\x07", "generated": "none"}
    source = saved(tmp_path / "in.jsonl", [record])
    shown = on_terminal(*command, source)
    assert "[bold]Nice[/bold]" in re.sub("\x1b\\[[0-9;]*m", "", shown)
    assert "\x1b]" not in shown and "\x1b[2J" not in shown and '"text"' not in shown


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_no_file(stop, tmp_path):
    with subprocess.Popen(
        [ABSACLI, "convert", "-o", tmp_path / "out.jsonl"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # a shell's background jobs ignore SIGINT
    ) as process:
        while not list(tmp_path.iterdir()):
            time.sleep(0.02)
        time.sleep(0.1)
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
    assert not list(tmp_path.iterdir())


def test_a_file_can_be_rewritten_in_place_and_keeps_its_mode(tmp_path):
    path = saved(tmp_path / "private.jsonl", GOOD)
    path.chmod(0o600)
    absacli("convert", path, "--lang", "en", "-o", path)
    assert path.read_text().count('"lang":"en"') == 3
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    assert "No space left" in absacli("convert", "-o", "/dev/full", input=GOOD, status=1).err


@pytest.mark.parametrize(
    ("rest", "status"), [("-o out.jsonl >&- 2>&-", 0), ("<&- -o out.jsonl", 0), (">&-", 1)]
)
def test_closed_streams_matter_only_if_data_goes_there(rest, status, tmp_path):
    saved(tmp_path / "in.txt", "Good tea.\n")
    run = subprocess.run(
        ["sh", "-c", f'"$0" convert in.txt {rest}', ABSACLI], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == status and b"Traceback" not in run.stderr
    assert status or json.loads((tmp_path / "out.jsonl").read_text())["text"] == "Good tea."


def test_light_commands_import_nothing_heavy():
    for args in (["--help"], ["convert"], ["model", "info"]):
        imported = absacli(*args, input=GOOD, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
        assert " typer" in imported
        assert not any(f" {name}\n" in imported for name in ("torch", "numpy", "onnxruntime", "pyarrow"))
