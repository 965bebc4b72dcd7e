"""The real command, forked from a process that has imported torch, as that is most of a short run."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import helpers

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "torch",
        "torch.onnx",
        "onnxscript",
        "transformers.modeling_layers",
        "transformers.generation.utils",
        "transformers.models.auto.tokenization_auto",
    ]
)


def absacli(*args, input=b"", status=0, env=None, cwd=None):
    if env:  # the libraries have read theirs already
        return helpers.absacli(*args, input=input, status=status, env=env, cwd=cwd)
    with tempfile.TemporaryDirectory() as scratch:
        streams = [helpers.saved(Path(scratch, str(n)), b"" if n else input) for n in range(3)]
        given = (list(map(str, args)), streams, dict(os.environ), cwd or Path.cwd())
        process = _context.Process(target=_run, args=given)
        process.start()
        process.join()
        out, err = (stream.read_bytes().decode() for stream in streams[1:])
    return helpers.expected(helpers.Run(process.exitcode, out, err), status)


def _run(args, streams, env, cwd):
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY if number else os.O_RDONLY), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv = ["absacli", *args]
    from absacli.cli.main import main

    main()
