"""Running whole processes, and printing what they measured."""

import argparse
import compileall
import hashlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ABSACLI = Path(sys.executable).with_name("absacli")
BASELINES = Path(__file__).parent / "baselines"
BUILT_IN = ("default", "fast")
PAPERS_PROTOCOL = ("--skip-empty", "--case-sensitive")
TRANSFER_LANGUAGES = ("cs", "en", "es", "fr", "nl", "ru")
SEMEVAL_LANGUAGES = ("cs", "es", "fr", "nl", "ru", "tr")
# A child's peak memory starts at its parent's, so the parent is a bare Python.
METER = """
import os, sys, time
started = time.perf_counter()
discard = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=discard), 0)
print(time.perf_counter() - started, usage.ru_maxrss)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def absacli(*args, input=None):
    return subprocess.run([ABSACLI, *map(str, args)], input=input, stdout=subprocess.PIPE, check=True).stdout


def pooled(files):
    """The records of a file for each language, marked with it."""
    return b"".join(absacli("convert", file, "--lang", lang) for lang, file in files.items())


def semeval(data, part, *languages):
    return pooled({lang: data / "semeval2016" / lang / f"{part}.xml" for lang in languages})


def transfer(data, lang, name):
    return next((data / "transfer" / lang).glob(f"{name}.json*"))


def trained(scratch, *options, input=None):
    """A model that an earlier run left in `scratch` is not trained again."""
    model = scratch / hashlib.sha256(repr((options, input)).encode()).hexdigest()[:12]
    if not model.exists():
        absacli("train", *options, "-o", model, input=input)
    return model


def f1(predicted, *options):
    return 100 * json.loads(absacli("score", *options, input=predicted))["f1"]


def cost(*command):
    """The wall time and peak memory of one process, whose output is thrown away."""
    run = subprocess.run(
        [sys.executable, "-S", "-c", METER, *map(str, command)], capture_output=True, text=True
    )
    if run.returncode:
        sys.exit(f"{command} failed:\n{run.stderr}")
    seconds, peak = map(float, run.stdout.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def compare(ours, theirs, repeats=1):
    """The median cost of two commands, run in turn so that both meet the same machine."""
    runs = [(cost(*ours), cost(*theirs)) for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*runs, strict=True)]


def report(row, **figures):
    rounded = {
        name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()
    }
    print(json.dumps({"row": row, **rounded}), flush=True)


def main(description, rows):
    """`rows` maps each row's name to a function of the data folder and a scratch folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public data; see docs/benchmarks.md")
    parser.add_argument("rows", nargs="*", metavar="row", help=f"any of {', '.join(rows)}; default: all")
    parser.add_argument("--work", type=Path, help="keep models here, so that a stopped run can go on")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(rows):
        parser.error(f"unknown rows: {', '.join(unknown)}")
    compileall.compile_dir(Path(__file__).parent.parent / "absacli", quiet=1)  # as an installed package is
    report("machine", system=platform.platform(), cores=os.cpu_count(), python=platform.python_version())
    with tempfile.TemporaryDirectory() as temporary:
        for name in args.rows or rows:
            (scratch := Path(args.work or temporary, name)).mkdir(parents=True, exist_ok=True)
            rows[name](args.data, scratch)
