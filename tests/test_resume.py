"""`predict --resume`: whatever stops a run, the next one ends with the file of an unbroken run."""

import json
import random
import resource
import shutil
import subprocess
import time

import pytest
from helpers import ABSACLI, absacli, jsonl, saved, toy_records
from hypothesis import given
from hypothesis import strategies as st

from absacli.formats.journal import journaled

RECORDS = [{"id": n, "text": record["text"]} for n, record in enumerate(toy_records() * 5)]
BROKEN = jsonl(RECORDS[:300]) + "{cut off\n"


@pytest.fixture(scope="module")
def unbroken(model):
    return absacli("predict", "-m", model, input=RECORDS).out


@pytest.fixture
def command(model, tmp_path):
    source = saved(tmp_path / "in.jsonl", RECORDS)
    return ["predict", source, "-m", model, "--resume", "-o", tmp_path / "out.jsonl"]


@pytest.fixture
def stopped(command, tmp_path):
    """After a run that met a bad line at record 301, which has been mended since."""
    saved(tmp_path / "in.jsonl", BROKEN)
    absacli(*command, status=1)
    saved(tmp_path / "in.jsonl", RECORDS)
    assert names(tmp_path) == ["in.jsonl", "out.jsonl.resume"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@given(cut=st.integers(0, 600), tail=st.binary(max_size=40) | st.just(b"\0" * 99 + b"\n"))
def test_a_journal_cut_anywhere_costs_only_the_records_after_the_cut(tmp_path_factory, cut, tail):
    path, asked = tmp_path_factory.mktemp("journal") / "journal", []
    records = [{"text": f"line\n{n} é"} for n in range(8)]

    def work(rest):
        for record in rest:
            asked.append(record)
            yield record | {"predictions": []}

    whole, written = list(journaled(path, records, work)), path.read_bytes()
    path.write_bytes(written[:cut] + b"#" + tail)
    asked.clear()
    assert list(journaled(path, records, work)) == whole
    assert asked == records[written[:cut].count(b"\n") :]
    assert path.read_bytes().startswith(written)


def test_a_second_run_does_what_is_left_and_a_third_nothing(command, stopped, unbroken, tmp_path):
    assert "resuming after 300 records" in absacli(*command).err
    assert (tmp_path / "out.jsonl").read_text() == unbroken
    assert "finished already" in absacli(*command).err
    assert names(tmp_path) == ["in.jsonl", "out.jsonl"]
    saved(tmp_path / "out.jsonl", "edited")
    absacli(*command)
    assert (tmp_path / "out.jsonl").read_text() == unbroken
    saved(tmp_path / "in.jsonl", RECORDS[:2])
    absacli(*command)
    assert (tmp_path / "out.jsonl").read_text().splitlines() == unbroken.splitlines()[:2]


def test_a_changed_input_is_done_again_from_the_change(command, stopped, model, tmp_path):
    changed = [*RECORDS[:99], {"id": 99, "text": "The garden was poor."}, *RECORDS[100:]]
    saved(tmp_path / "in.jsonl", changed)
    assert "changed at record 100" in absacli(*command).err
    assert (tmp_path / "out.jsonl").read_text() == absacli("predict", "-m", model, input=changed).out


def test_another_model_or_task_starts_afresh_and_keeps_the_old_work(command, stopped, model, tmp_path):
    other = shutil.copytree(model, tmp_path / "other")
    card = json.loads((other / "model.json").read_text())
    saved(other / "model.json", json.dumps(card).replace("FOOD#QUALITY", "FOOD#TASTE"))
    saved(tmp_path / "in.jsonl", BROKEN)
    for change in (["-m", other], ["--task", "ate"]):
        assert "starting afresh" in absacli(*command, *change, status=1).err
    saved(tmp_path / "in.jsonl", RECORDS[:400])
    assert "resuming after 300" in absacli(*command).err


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.gz"])
def test_any_format_and_the_rejects_come_out_the_same(command, stopped, model, name, tmp_path):
    source = saved(tmp_path / "in.jsonl", BROKEN + jsonl(RECORDS[300:]))
    (plain := tmp_path / "plain").mkdir()
    absacli("predict", source, "-m", model, "-o", plain / name, "--rejects", plain / "bad")
    (tmp_path / "out.jsonl.resume").rename(tmp_path / f"{name}.resume")
    assert "resuming" in absacli(*command, "-o", tmp_path / name, "--rejects", tmp_path / "bad").err
    assert all((tmp_path / each).read_bytes() == (plain / each).read_bytes() for each in (name, "bad"))


def test_a_write_that_finds_no_room_loses_nothing(command, unbroken, tmp_path):
    full = subprocess.run(
        [ABSACLI, *command],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert (full.returncode, full.stderr) == (1, "absacli: input or output failed: File too large\n")
    assert "resuming after" in absacli(*command).err
    assert (tmp_path / "out.jsonl").read_text() == unbroken


def test_an_overlapping_run_is_refused_until_the_first_is_killed(command, unbroken, tmp_path):
    del command[1]
    with subprocess.Popen([ABSACLI, *command], stdin=subprocess.PIPE, bufsize=0) as first:
        first.stdin.write(jsonl(RECORDS[:50]).encode())
        while [path.read_bytes().count(b"\n") for path in tmp_path.glob("*/*.journal")] != [50]:
            assert first.poll() is None
            time.sleep(0.05)
        assert "another run is writing" in absacli(*command, input=RECORDS[:1], status=1).err
        first.kill()
    assert "resuming after 50" in absacli(*command, input=RECORDS).err
    assert (tmp_path / "out.jsonl").read_text() == unbroken
    assert names(tmp_path) == ["in.jsonl", "out.jsonl"]


def test_it_needs_an_output_file(command):
    assert "needs an output file" in absacli(*command[:-2], status=2).err


@pytest.mark.slow
def test_kills_at_random_moments(model, tmp_path):
    source = saved(tmp_path / "in.jsonl", [{"text": record["text"]} for record in RECORDS * 10])
    out, rng, kills, resumed = tmp_path / "out.jsonl", random.Random(0), 0, 0
    command = [ABSACLI, "predict", source, "-m", model, "--resume", "-o", out]
    unbroken, started = absacli("predict", source, "-m", model).out, time.monotonic()
    subprocess.run(command, check=True)
    seconds = time.monotonic() - started
    while kills < 120:
        out.unlink()
        while True:
            with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
                time.sleep(rng.uniform(0.1, 0.9) * seconds)
                run.kill()
                resumed += b"resuming" in run.stderr.read()
            assert not out.exists() or out.read_text() == unbroken
            if run.returncode == 0:
                break
            assert run.returncode == -9
            kills += 1
        assert names(tmp_path) == ["in.jsonl", "out.jsonl"]
    print(f"{kills} kills; {resumed} runs went on from a journal")
    assert resumed > 20
