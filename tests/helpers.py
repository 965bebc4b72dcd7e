"""Running the real command, and sentences to run it on."""

import itertools
import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ABSACLI = str(Path(sys.executable).with_name("absacli"))
ROOT = Path(__file__).parent.parent


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def absacli(*args, input=b"", status=0, env=None, cwd=None):
    """`input` is bytes, text or records."""
    done = subprocess.run(
        [ABSACLI, *map(str, args)],
        input=as_bytes(input),
        capture_output=True,
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    return expected(Run(done.returncode, done.stdout.decode(), done.stderr.decode()), status)


def expected(run, status):
    assert "Traceback" not in run.err, run.err
    assert run.status == status, run.err
    return run


def on_terminal(*args):
    """What the command prints when its output is a terminal."""
    ours, theirs = os.openpty()
    env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    process = subprocess.Popen(
        [ABSACLI, *map(str, args)], stdout=theirs, env=env | {"TERM": "xterm", "COLUMNS": "120"}
    )
    os.close(theirs)
    shown = b""
    try:
        while block := os.read(ours, 4096):
            shown += block
    except OSError:  # Linux's way to say that the other end closed
        pass
    os.close(ours)
    assert process.wait() == 0
    return shown.decode()


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else jsonl(content)).encode()


def saved(path, content):
    path.write_bytes(as_bytes(content))
    return path


def opinion(text, term, category=None, polarity=None, **more):
    made = {"term": term}
    if term:
        made["span"] = [text.index(term), text.index(term) + len(term)]
    if more.get("opinion"):
        made["opinion_span"] = [
            text.index(more["opinion"]),
            text.index(more["opinion"]) + len(more["opinion"]),
        ]
    return (
        made | {key: value for key, value in (("category", category), ("polarity", polarity)) if value} | more
    )


TERMS = {
    "pizza": "FOOD#QUALITY",
    "fish soup": "FOOD#QUALITY",
    "waiter": "SERVICE#GENERAL",
    "chef": "SERVICE#GENERAL",
    "music": "AMBIENCE#GENERAL",
    "garden": "AMBIENCE#GENERAL",
}
WORDS = {"great": "positive", "lovely": "positive", "awful": "negative", "poor": "negative"}


def toy_records():
    """A language small enough for a tiny model to learn in seconds."""
    records = []
    for (term, category), (word, polarity) in itertools.product(TERMS.items(), WORDS.items()):
        for frame in ("The {} was {}.", "We thought the {} very {}.", "Today our {} is so {}!", "{} {}"):
            text = frame.format(term, word)
            records.append({"text": text, "labels": [opinion(text, term, category, polarity)]})
    for start in ("Far too", "It is too", "So very", "Today too", "Much too", "We thought it"):
        label = opinion("", None, "RESTAURANT#PRICES", "negative")
        records += [{"text": f"{start} {word}.", "labels": [label]} for word in ("dear", "costly")]
    for who, day in itertools.product(("We", "They", "I"), ("Monday", "Friday", "Sunday", "foot")):
        records.append({"text": f"{who} arrived on {day}.", "labels": []})
    random.Random(0).shuffle(records)
    return records


MOODS = {"great": (8.0, 7.0), "lovely": (7.0, 4.0), "awful": (1.5, 8.0), "poor": (3.0, 3.5)}


def toy_quads(dimensional=False):
    """The toy language with opinion terms. A third of its sentences hold two opinions."""
    rng, records = random.Random(0), []

    def quad(text, term, word):
        mood = dict(zip(("valence", "arousal"), MOODS[word or "poor"], strict=True))
        sentiment = mood if dimensional else {"polarity": WORDS[word or "poor"]}
        return opinion(text, term, TERMS.get(term, "RESTAURANT#PRICES"), opinion=word) | sentiment

    for term, word, frame in itertools.product(TERMS, WORDS, ("The {} was {}.", "{} {}")):
        records.append((frame.format(term, word), [(term, word)]))
    for _ in range(36):
        pairs = list(zip(rng.sample(list(TERMS), 2), rng.sample(list(WORDS), 2), strict=True))
        records.append(("The {} was {}, our {} is {}.".format(*pairs[0], *pairs[1]), pairs))
    records += [(f"{start} {word}.", [(None, word)]) for start in ("It is", "So", "Very") for word in WORDS]
    records += [(f"The {term} arrived on Monday.", [(term, None)]) for term in TERMS] * 2
    rng.shuffle(records)
    return [{"text": text, "labels": [quad(text, *pair) for pair in pairs]} for text, pairs in records]


def tuples(opinions, *keys):
    return [tuple(opinion.get(key) for key in keys) for opinion in opinions]
