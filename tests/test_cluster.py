"""`predict --cluster`, on a real Ray cluster on loopback."""

import socket
import subprocess
import sys
import time

import psutil
import pytest
from helpers import ABSACLI, absacli, jsonl, saved, toy_records

RECORDS = [{"text": record["text"], "store": {"no": n}} for n, record in enumerate(toy_records() * 100)]


def test_a_local_cluster_gives_a_plain_runs_records_though_a_worker_is_killed(model, tmp_path, monkeypatch):
    monkeypatch.delenv("ABSACLI_VERBOSE")
    files = [saved(tmp_path / f"{part}.jsonl", RECORDS[part::2]) for part in range(2)]
    command = ["predict", *files, "-m", model]
    out, err = tmp_path / "out", tmp_path / "err"
    with (
        out.open("wb") as to_out,
        err.open("wb") as to_err,
        psutil.Popen([ABSACLI, *command, "--cluster", "local"], stdout=to_out, stderr=to_err) as run,
    ):
        while not out.stat().st_size and run.poll() is None:
            time.sleep(0.01)
        family = run.children(recursive=True)
        next(each for each in family if "MapWorker" in each.name() + "".join(each.cmdline())).kill()
        assert out.read_bytes().count(b"\n") < len(RECORDS) / 2
        addresses = {link.laddr.ip for each in (run, *family[:4]) for link in each.net_connections()}
    assert (run.returncode, err.read_text()) == (0, "")
    assert out.read_text().split("\n") == absacli(*command).out.split("\n")
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not any("dashboard.py" in line for line in map(str, family))


def test_a_dead_address_is_refused_at_once(model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        env = {"RAY_AUTH_TOKEN": "any", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        assert (
            "refused"
            in absacli("predict", "-m", model, "-t", "Hi", "--cluster", address, env=env, status=1).err
        )


@pytest.mark.slow
def test_sigterm_ends_a_local_cluster(model, tmp_path, monkeypatch):
    monkeypatch.delenv("ABSACLI_VERBOSE")
    command = [ABSACLI, "predict", saved(tmp_path / "in.jsonl", RECORDS), "-m", model, "--cluster", "local"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        family = run.children(recursive=True)
        run.terminate()
        assert (run.communicate(timeout=60)[1], run.returncode) == (b"", 143)
    _, alive = psutil.wait_procs(family, timeout=20)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


@pytest.mark.slow
def test_a_running_cluster_is_joined_and_a_bad_line_costs_no_work(model, tmp_path):
    script = """
import os
from absacli.runtime.cluster import connected
with connected("local", 2):
    import ray
    print(ray.get_runtime_context().gcs_address, os.environ["RAY_AUTH_TOKEN"], flush=True)
    input()
"""
    source, out = saved(tmp_path / "in.jsonl", jsonl(RECORDS[:2000]) + "{cut off\n"), tmp_path / "out.jsonl"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as head:
        address, token = head.stdout.readline().split()
        env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        command = ["predict", source, "-m", model, "--cluster", address, "--resume", "-o", out]
        assert "in.jsonl:2001" in absacli(*command, env=env, status=1).err
        saved(source, RECORDS[:3000])
        assert "resuming after 2,000" in absacli(*command, env=env).err
        head.communicate("\n")
    assert out.read_text() == absacli("predict", source, "-m", model).out
