"""What an installed user gets: the built-in model, the man pages and the completions."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from helpers import ROOT, absacli

PIP = (sys.executable, "-m", "pip", "--quiet")
ALONE = ("--no-deps", "--no-build-isolation")


def installed(folder, source):
    """A new environment, which borrows the libraries of this one."""
    venv.create(folder)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    install = ("--python", folder / "bin" / "python", "install", "--ignore-installed", "--no-compile")
    subprocess.run([*PIP, *install, *ALONE, source], check=True)
    return folder


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *ALONE, "--wheel-dir", folder, ROOT], check=True)
    return installed(folder / "env", *folder.glob("*.whl"))


@pytest.fixture
def from_git(tmp_path):
    return installed(tmp_path / "env", f"git+file://{ROOT}")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.mark.parametrize("way", ["from_wheel", pytest.param("from_git", marks=pytest.mark.slow)])
def test_the_built_in_model_runs_from_another_folder(way, request, tmp_path):
    command = request.getfixturevalue(way) / "bin" / "absacli"
    absacli("model", "prepare")
    info, record = (
        json.loads(subprocess.check_output([command, *args], cwd=tmp_path))
        for args in (["model", "info"], ["predict", "-t", "The pizza was great."])
    )
    assert info["folder"].startswith(str(command.parent.parent))
    assert [(each["term"], each["polarity"]) for each in record["predictions"]] == [("pizza", "positive")]


@needs("man")
def test_man_finds_each_page_by_the_path_alone(from_wheel):
    for page in ROOT.glob("man/*.1"):
        env = {"PATH": f"{from_wheel}/bin:/usr/bin:/bin"}
        shown = subprocess.run(["man", page.stem], env=env, capture_output=True, text=True)
        assert re.search("SYNOPSIS.*EXAMPLES.*EXIT STATUS", shown.stdout, re.S) and not shown.stderr


TYPED = {
    "sco\t--task dimasq\t": "score --task dimasqp",
    "convert --to parq\t--sente\t": "convert --to parquet --sentences",
    "train --method=hier\t": "train --method=hier-gcn",
    "-v augment code\t--parallel pyproj\t": "-v augment code-switch --parallel pyproject.toml",
    "predict constraint\t": "predict constraints.txt",
}


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        pytest.param(
            ["bash", "--norc", "-i"], ". {}/bash-completion/completions/absacli", marks=needs("bash")
        ),
        pytest.param(
            ["zsh", "-fi"],
            "fpath+={}/zsh/site-functions; autoload compinit; compinit -uD",
            marks=needs("zsh"),
        ),
    ],
)
def test_tab_completes_in_a_real_shell(from_wheel, shell, setup, tmp_path):
    ours, theirs = os.openpty()
    lines = [setup.format(from_wheel / "share"), f'absacli() {{ echo "$*" >> {tmp_path}/got; }}']
    lines += [*(f"absacli {typed}" for typed in TYPED), "exit"]
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "HOME": str(tmp_path)}
    with subprocess.Popen(shell, cwd=ROOT, env=env, preexec_fn=lambda: os.login_tty(theirs)):
        os.close(theirs)
        os.read(ours, 4096)
        os.write(ours, "".join(f"{line}\n" for line in lines).encode())
        with pytest.raises(OSError):  # Linux's way to say that the other end closed
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert (tmp_path / "got").read_text().splitlines() == list(TYPED.values())


@needs("fish")
def test_fish_completes(from_wheel):
    typed = ["sco", "score --task dimasq", "augment code", "model info --pl", "train --dev pyproj"]
    script = f"function absacli; end; source {from_wheel}/share/fish/vendor_completions.d/absacli.fish"
    script += "".join(f"; complete -C 'absacli {each}'" for each in typed)
    offered = subprocess.check_output(["fish", "--no-config", "-c", script], cwd=ROOT, text=True)
    words = [line.split("\t")[0] for line in offered.splitlines()]
    assert words == ["score", "dimasqp", "code-switch", "--plot", "pyproject.toml"]
