"""Writes man/, completions/ and docs/commands.md from the real commands. With --check, only compares them."""

import sys
from pathlib import Path

import pages
import shells
from commands import described

ROOT = Path(__file__).parent.parent.parent

commands = described()
wanted = {
    **{ROOT / "man" / f"{command.page}.1": pages.man_page(command, commands) for command in commands},
    ROOT / "docs" / "commands.md": pages.reference(commands),
    ROOT / "completions" / "absacli.bash": shells.bash(commands),
    ROOT / "completions" / "_absacli": shells.zsh(commands),
    ROOT / "completions" / "absacli.fish": shells.fish(commands),
}
found = {*wanted, *ROOT.glob("man/*"), *ROOT.glob("completions/*")}
stale = sorted(path for path in found if wanted.get(path) != (path.read_text() if path.exists() else None))
if "--check" in sys.argv:
    if stale:
        sys.exit(f"Out of date: {', '.join(path.name for path in stale)}. Run `make manuals`.")
else:
    for path in stale:
        if path in wanted:
            path.parent.mkdir(exist_ok=True)
            path.write_text(wanted[path])
        else:
            path.unlink()
