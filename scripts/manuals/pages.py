"""The man pages, and the command reference in Markdown."""

import re

EXIT_STATUSES = {
    "0": "Done, or the reader of the output went away.",
    "1": "Bad data, a failed --fail-under, or a failed download, endpoint, cluster or write.",
    "2": "Bad usage, a missing file or model included.",
    "129, 130, 143": "Stopped by SIGHUP, Ctrl-C or SIGTERM.",
}
ENVIRONMENT = {
    "ABSACLI_MODEL": "The model of predict, summarize and model, unless one is named.",
    "ABSACLI_ENDPOINT": "The endpoint of predict, unless the model is a folder or built in.",
    "ABSACLI_API_KEY": "The endpoint's key.",
    "ABSACLI_CACHE": "The folder of compiled models.",
}


def man_page(command, commands):
    def items(title, pairs):
        lines = [line for term, text in pairs for line in (".TP", term, _roff(text))]
        return [f".SH {title}", *lines] if lines else []

    def term(option):
        names = ", ".join(rf"\fB{_roff(name)}\fR" for name in option.names)
        return names + (rf" \fI{_roff(option.metavar)}\fR" if option.metavar else "")

    argument = [command.argument] if command.argument else []
    related = command.children if not command.path else [commands[0], *command.children]
    lines = [
        f'.TH {command.page.upper()} 1 "" absacli "User Commands"',
        *(".nh", ".ad l", ".SH NAME", rf"{_roff(command.page)} \- {_roff(command.summary)}"),
        *(".SH SYNOPSIS", rf"\fB{_roff(command.name)}\fR {command.usage}"),
        *(".SH DESCRIPTION", "\n.PP\n".join(map(_roff, command.paragraphs))),
        *items("COMMANDS", [(f".B {_roff(c.word)}", f"{c.summary}.") for c in command.children]),
        *items("ARGUMENTS", [(rf"\fI{each.metavar}\fR", each.help) for each in argument]),
        *items("OPTIONS", [(term(option), option.help) for option in command.options]),
        *(".SH EXAMPLES", ".EX", *map(_roff, command.examples), ".EE"),
        *items(
            "ENVIRONMENT", [(f".B {name}", text) for name, text in ENVIRONMENT.items() if not command.path]
        ),
        *items("EXIT STATUS", [(f".B {status}", text) for status, text in EXIT_STATUSES.items()]),
        *(".SH SEE ALSO", ",\n".join(rf"\fB{_roff(other.page)}\fR(1)" for other in related)),
    ]
    return "\n".join(lines) + "\n"


def _roff(text):
    """So that what is copied from the page is what a shell needs."""
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub("`(.+?)`", r"\\fB\1\\fR", r"\&" * text.startswith(".") + text)


def reference(commands):
    lines = ["# Commands", "", "`make manuals` writes this page from the commands themselves."]
    for command in commands:
        if command.path and command.children:
            continue
        lines += ["", f"## `{command.name} {command.usage}`", "", "\n\n".join(command.paragraphs)]
        lines += ["", "```sh", *command.examples, "```", "", "| Option | |", "|---|---|"]
        for option in command.options[:-1]:
            written = f"{', '.join(option.names)} {option.metavar}".strip()
            lines.append(
                "| {} | {} |".format(*(c.replace("|", r"\|") for c in (f"`{written}`", option.help)))
            )
    return "\n".join(lines) + "\n"
