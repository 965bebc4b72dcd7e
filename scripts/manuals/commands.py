"""The real commands as plain data, with their examples and the values that a shell can offer."""

import re
from dataclasses import dataclass

import typer.main

from absacli.cli.main import app
from absacli.core.linearizers import STYLES
from absacli.core.tasks import TASKS
from absacli.formats.registry import FORMATS
from absacli.runtime.catalog import find_model
from absacli.runtime.decoding import CONSTRAINTS
from absacli.runtime.folder import read_card
from absacli.runtime.names import DEFAULT_MODEL, METHODS

EXAMPLES = {
    "": ["absacli convert reviews.csv | absacli predict | absacli summarize -o report.html"],
    "convert": ["absacli convert reviews.xlsx", "absacli convert train.xml --lang en -o train.csv"],
    "balance": [
        "absacli balance train.xml --take 10 --how cover",
        "absacli balance train.xml --dedupe --split 80,10,10 -o '{split}.jsonl'",
    ],
    "train": [
        "absacli train train.xml --dev dev.xml -o my-model",
        "absacli train corrected.xlsx --init default -o my-model",
    ],
    "predict": [
        'absacli predict --domain restaurant -t "Great pizza, rude waiter."',
        "absacli predict reviews.csv --domain hotel --resume -o opinions.xlsx",
    ],
    "constrain": ["absacli constrain answers.jsonl --schema train.xml"],
    "score": ["absacli score run.jsonl --by category"],
    "errors": ["absacli errors run.jsonl --summary"],
    "summarize": ["absacli summarize run.jsonl -o report.html"],
    "augment": ["absacli augment reorder train.xml"],
    "augment translate": ["absacli augment translate train.xml --parallel spanish.xml --lang es"],
    "augment code-switch": ["absacli augment code-switch train.xml --parallel spanish.xml --lang es"],
    "augment reorder": ["absacli augment reorder train.xml --order ACP --order CPA"],
    "model": ["absacli model list"],
    "model list": ["absacli model list"],
    "model info": ["absacli model info my-model --plot curve.png"],
    "model prepare": ["absacli model prepare"],
}
VALUES = {
    "--task": TASKS,
    "--from": FORMATS,
    "--to": FORMATS,
    "--method": METHODS,
    "--linearizer": STYLES,
    "--decoding": CONSTRAINTS,
    "--domain": read_card(find_model(DEFAULT_MODEL)).schema.named_domains,
    "--device": ("auto", "cpu", "cuda"),
    "--precision": ("int8", "fp32", "bf16"),
    "--cluster": ("local",),
}


@dataclass
class Option:
    names: list[str]
    metavar: str
    """Empty for a flag."""
    help: str

    @property
    def values(self):
        if re.fullmatch(r"[a-z|]+", self.metavar):
            return self.metavar.split("|")
        return list(VALUES.get(self.names[-1], ()))

    @property
    def takes_path(self):
        return bool(re.search("FILE|FOLDER|MODEL", self.metavar)) or self.names[-1] == "--backbone"


@dataclass
class Command:
    path: str
    """The words after `absacli`."""
    paragraphs: list[str]
    argument: Option | None
    options: list[Option]
    children: list[Command]

    @property
    def name(self):
        return f"absacli {self.path}".strip()

    @property
    def word(self):
        return self.name.split()[-1]

    @property
    def page(self):
        return self.name.replace(" ", "-")

    @property
    def summary(self):
        return self.paragraphs[0].split(". ")[0].rstrip(".")

    @property
    def usage(self):
        rest = "COMMAND" if self.children else self.argument.names[0] if self.argument else ""
        return f"[OPTIONS] {rest}".strip()

    @property
    def examples(self):
        return EXAMPLES[self.path]


def described():
    """Each command, before those under it."""

    def flattened(command):
        return [command, *(each for child in command.children for each in flattened(child))]

    return flattened(_described(typer.main.get_command(app), ""))


def _described(command, path):
    argument, options = None, []
    for param in command.params:
        help = param.help
        if param.default not in (None, False):
            help += f" Default: {param.default}."
        if param.envvar:
            help += f" Variable: {param.envvar}."
        if param.param_type_name == "argument":
            argument = Option([f"[{param.metavar}]{'...' * (param.nargs < 0)}"], param.metavar, help)
        else:
            names = sorted(param.opts, key=len) + param.secondary_opts
            options.append(Option(names, "" if param.is_flag else param.metavar, help))
    children = getattr(command, "commands", {}).items()
    return Command(
        path,
        [" ".join(paragraph.split()) for paragraph in command.help.split("\n\n")],
        argument,
        [*options, Option(["-h", "--help"], "", "Show the help.")],
        [_described(child, f"{path} {name}".strip()) for name, child in children],
    )
