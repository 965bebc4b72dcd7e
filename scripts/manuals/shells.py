"""Completion scripts. They hold every name, so that pressing Tab never starts Python."""

import re
import shlex

NOTE = "# Written by `make manuals`."
BASH = """{note}
_absacli() {{
    local cur=${{COMP_WORDS[COMP_CWORD]}} prev=${{COMP_WORDS[COMP_CWORD-1]}} path= word words= paths=
    # bash makes three words of --task=tasd.
    [[ $cur == = ]] && cur=
    [[ $prev == = ]] && prev=${{COMP_WORDS[COMP_CWORD-2]}}
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case "$path/$word" in
            {paths}) path=$path/$word ;;
        esac
    done
    case "$path $prev" in
{values}
        *) case "$path ${{cur:0:1}}" in
{words}
        esac ;;
    esac
    COMPREPLY=($(compgen -W "$words" -- "$cur"))
    [[ $paths ]] && compopt -o default
    return 0
}}
complete -F _absacli absacli
"""


def bash(commands):
    values, words = [], []
    for command in commands:
        path = "".join(f"/{word}" for word in command.path.split())
        for option in command.options:
            if option.metavar:
                offer = "paths=1" if option.takes_path else f"words='{' '.join(option.values)}'"
                values.append(f"        {'|'.join(f"'{path} {name}'" for name in option.names)}) {offer} ;;")
        names = " ".join(name for option in command.options for name in option.names)
        rest = "paths=1" if command.argument else f"words='{' '.join(c.word for c in command.children)}'"
        words += [f"            '{path} -') words='{names}' ;;", f"            '{path} '*) {rest} ;;"]
    paths = "|".join("/" + command.path.replace(" ", "/") for command in commands[1:])
    return BASH.format(note=NOTE, paths=paths, values="\n".join(values), words="\n".join(words))


def zsh(commands):
    def plain(text):
        return re.sub(r"([\[\]:\\])", r"\\\1", text.replace("`", ""))

    def function(command):
        return "_" + command.name.replace(" ", "_")

    lines = ["#compdef absacli", NOTE]
    for command in commands:
        specs = []
        for option in command.options:
            action = (
                "_files" if option.takes_path else f"({' '.join(option.values)})" if option.values else " "
            )
            for name in option.names:
                equals = "=" * bool(option.metavar and name.startswith("--"))
                value = f":{plain(option.metavar)}:{action}" if option.metavar else ""
                specs.append(f"*{name}{equals}[{plain(option.help)}]{value}")
        if command.children:
            described = " ".join(f'{c.word}\\:"{plain(c.summary)}"' for c in command.children)
            specs += [f"1:command:(({described}))", "*:: :->rest"]
        elif command.argument:
            specs.append("*:file:_files")
        call = " \\\n        ".join(["    _arguments -C", *map(shlex.quote, specs)])
        if command.children:
            child = f"{function(command)}_$line[1]"
            call = f"    local curcontext=$curcontext state line\n{call} && return\n"
            call += f"    [[ $state == rest ]] && (( $+functions[{child}] )) && {child}"
        lines += ["", f"{function(command)}() {{", call, "}"]
    loaded = 'if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _absacli "$@"'
    return "\n".join([*lines, "", loaded, "else compdef _absacli absacli; fi", ""])


def fish(commands):
    def quoted(text):
        return "'" + re.sub(r"(['\\])", r"\\\1", text.replace("`", "")) + "'"

    paths = " ".join("/" + command.path.replace(" ", "/") for command in commands[1:])
    lines = [
        NOTE,
        "function __absacli_at",
        "    set -l path ''",
        "    for word in (commandline -opc)[2..]",
        f"        contains -- $path/$word {paths}; and set path $path/$word",
        "    end",
        '    test "$path" = "$argv[1]"',
        "end",
        "complete -c absacli -f",
    ]
    for command in commands:
        path = "".join(f"/{word}" for word in command.path.split())
        start = f"complete -c absacli -n '__absacli_at {path}'"
        lines += [f"{start} -a {child.word} -d {quoted(child.summary)}" for child in command.children]
        lines += [f"{start} -F"] if command.argument else []
        for option in command.options:
            names = " ".join(f"-l {n[2:]}" if n.startswith("--") else f"-s {n[1:]}" for n in option.names)
            value = (
                " -rF" if option.takes_path else f" -xa '{' '.join(option.values)}'" if option.metavar else ""
            )
            lines.append(f"{start} {names}{value} -d {quoted(option.help)}")
    return "\n".join([*lines, ""])
