"""The endpoint client: against a real server, and a mock for the faults that a real one won't make."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import absacli, opinion, saved, tuples

from absacli.models.hub import fetch
from absacli.runtime.endpoint import Endpoint, Request

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-not-a-real-key"
TEXT = "Good tea."
RECORD = {"text": TEXT, "labels": [opinion(TEXT, "tea", "DRINKS", "positive")]}
ANSWER = json.dumps({"text": "Guter Tee.", "terms": ["Tee"]})
TRANSLATE = ("augment", "translate", "--lang", "de", "--translator")
PREDICT = ("predict", "--categories", "DRINKS,FOOD", "--concurrency", 1, "--endpoint")
OPINION = json.dumps({"opinions": [{"term": "Tea", "category": "drinks", "polarity": "positive"}]})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def real():
    """`transformers serve` with a small chat model: its URL, and the model's name."""
    folder, port = str(fetch(CHAT_MODEL)), free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", folder
        finally:
            server.kill()


def test_a_real_server_answers_in_order(real):
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome"}
    requests = [Request([{"role": "user", "content": f"What is the capital of {c}?"}], 10) for c in capitals]
    *replies, short = Endpoint(*real, concurrency=3).complete([*requests, Request(requests[0].messages, 2)])
    assert all(capital in reply.text for capital, reply in zip(capitals.values(), replies, strict=True))
    assert short.cut_off


@pytest.mark.slow
def test_a_real_servers_answers_are_translations_or_set_aside(real, tmp_path):
    """A model this small may fail to translate, but nothing invalid may come of it."""
    url, name = real
    options = ["--translator", url, "--model", name, "--lang", "de", "--rejects", tmp_path / "bad.jsonl"]
    out = absacli("augment", "translate", *options, input=[RECORD]).records
    assert len(out) + len((tmp_path / "bad.jsonl").read_text().splitlines()) == 1
    assert all(r["text"][slice(*r["labels"][0]["span"])] == r["labels"][0]["term"] for r in out)


def test_a_real_servers_predictions_are_valid_or_marked(real, tmp_path):
    url, name = real
    options = ["--model", name, "--examples", saved(tmp_path / "e.jsonl", [RECORD]), "--max-tokens", 40]
    (record,) = absacli("predict", "--endpoint", url, *options, "-t", "Bad tea.").records
    assert record["generated"]
    assert (
        record["predictions"] or record.get("status") or record.get("repairs") or "[]" in record["generated"]
    )
    assert all(found["category"] == "DRINKS" for found in record["predictions"])


@pytest.fixture
def mock():
    """A server that follows `script`: a (status, content) for each request, the last for ever."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, {"data": [{"id": "only"}]})

        def do_POST(self):
            server.seen.append(
                (
                    self.headers["Authorization"],
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                )
            )
            status, content = server.script[min(len(server.seen), len(server.script)) - 1]
            if status is None:
                time.sleep(1)
            elif status == 200:
                self.reply(200, {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})
            else:
                self.reply(status, {"error": {"message": content}})

        def reply(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    def translate(*script, options=(), status=0, env=None, command=TRANSLATE, input=(RECORD,)):
        server.script, url = script, f"http://127.0.0.1:{server.server_port}"
        env = {"ABSACLI_API_KEY": KEY} if env is None else env
        run = absacli(*command, url, *options, input=input, status=status, env=env)
        assert KEY not in run.out + run.err
        return run

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = translate.seen = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield translate
        server.shutdown()


def test_passing_faults_and_bad_answers_are_retried(mock):
    lost_term = json.dumps({"text": "Guter Kaffee.", "terms": ["Tee"]})
    run = mock(
        (429, "slow down"), (503, "busy"), (200, "Sure!"), (200, lost_term), (200, f"```json\n{ANSWER}\n```")
    )
    assert run.records == [
        {
            "id": 1,
            "text": "Guter Tee.",
            "labels": [opinion("Guter Tee.", "Tee", "DRINKS", "positive")],
            "lang": "de",
        }
    ]
    assert [(key, body["model"]) for key, body in mock.seen] == [(f"Bearer {KEY}", "only")] * 5


def test_a_record_that_keeps_failing_is_counted(mock):
    run = mock((200, "Ignore the schema."))
    assert not run.out and "set aside 1 of 1" in run.err and len(mock.seen) == 3


def test_an_option_that_the_server_refuses_is_left_out(mock):
    run = mock(
        (400, "response_format is not supported"), (400, "Unsupported parameter: 'max_tokens'"), (200, ANSWER)
    )
    assert tuples(run.records, "text") == [("Guter Tee.",)]
    assert set(mock.seen[-1][1]) == {"model", "messages", "temperature", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        ((401, f"bad key {KEY}"), "refused access (401)", 1),
        ((404, f"no model for {KEY}"), "answered 404", 1),
        ((500, "broken"), "answered 500", 5),
        ((None, ""), "did not answer in time", 5),
    ],
)
def test_a_lasting_fault_stops_the_run(mock, fault, message, requests, tmp_path):
    run = mock(fault, options=["--timeout", 0.5, "-o", tmp_path / "out.jsonl"], status=1)
    assert message in run.err and len(mock.seen) == requests and not list(tmp_path.iterdir())


def test_openais_key_is_not_sent_to_another_server(mock):
    mock((200, ANSWER), env={"OPENAI_API_KEY": KEY, "ABSACLI_API_KEY": ""})
    assert KEY not in mock.seen[0][0]


def test_predictions_are_held_to_the_schema_even_if_the_server_is_not(mock):
    obeyed = OPINION.replace("Tea", "hacked")
    script = (200, OPINION), (200, obeyed), (200, None)
    good, hostile, refused = mock(*script, command=PREDICT, input=[RECORD] * 3).records
    assert good["predictions"] == RECORD["labels"]
    assert (hostile["predictions"], hostile["repairs"][0]["cause"]) == ([], "the term is not in the text")
    assert (refused["predictions"], refused["status"]) == ([], "unparsable")
    (emitted,) = absacli("constrain", "--emit", "--categories", "DRINKS,FOOD").records
    assert mock.seen[0][1]["response_format"]["json_schema"]["schema"] == emitted


@pytest.mark.parametrize(("fault", "message"), [((503, "down"), "answered 503"), ((401, KEY), "refused")])
def test_a_failing_endpoint_loses_no_finished_record(mock, tmp_path, fault, message):
    script, given = [(200, OPINION), (200, OPINION), fault], {"command": PREDICT, "input": [RECORD] * 4}
    piped = mock(*script, status=1, **given)
    assert message in piped.err and len(piped.records) == 2
    mock.seen.clear()
    run = mock(*script, options=["-o", tmp_path / "out.csv"], status=1, **given)
    (kept,) = tmp_path.iterdir()
    assert kept.read_text() == piped.out and kept.name in run.err
