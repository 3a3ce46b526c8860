#!/usr/bin/env python3
"""Writes one form of the reference from the program's own tables: reference.py TSJAIL FORM"""

import json
import os
import re
import shlex
import subprocess
import sys
from typing import Any, Iterator

Item = dict[str, Any]

MAN_HEAD = """tsjail(1)

# NAME

tsjail - run an untrusted command in a sandbox

# SYNOPSIS

*tsjail* [_OPTIONS_] *--* _COMMAND_ [_ARGUMENT_...]++
*tsjail* [_OPTIONS_] *-c* _TEXT_++
*tsjail* _VERB_ ...

# DESCRIPTION

Runs a command with a read-only workspace, no network, no capabilities, resource limits and a
default-deny syscall filter. Its output is cleaned, masked and cut, and the run is recorded. The
full manual is in /usr/share/doc/tsjail.

# EXIT STATUS

The command's own; 128+N after signal N; 124 for a timeout; 125 for tsjail's own failure; 126 if
refused or not executable; 127 if not found.

# VERBS
"""


def commands(verbs: list[Item]) -> Iterator[Item]:
    """Each verb without actions, and each action, named by all of its words."""
    for verb in verbs:
        for action in verb["actions"] or [{**verb, "name": ""}]:
            yield {**action, "name": f"{verb['name']} {action['name']}".strip()}


def usage(command: Item) -> str:
    return f"{command['name']} {command['operands']}".strip()


def flag(option: Item) -> str:
    return f"{option['name']} {option['argument'] or ''}".strip()


def meaning(option: Item) -> str:
    text: str = f"{option['help']}." + " Adds up." * option["adds_up"]
    default = option["default"] or (option["variable"] and f"${option['variable']}")
    return f"{text} Default: {default}." if default else text


def own_flags(command: Item) -> list[Item]:
    """None, for a command that takes the options of a run."""
    return list(command["flags"])


def man(verbs: list[Item], actions: list[Item], options: list[Item]) -> Iterator[str]:
    def entry(term: str, text: str, indent: str = "") -> str:
        term, text = (re.sub(r"([*_\\])", r"\\\1", part) for part in (term, text))
        return f"{indent}*{term}*\n{indent}\t{text}\n"

    yield MAN_HEAD
    for action in actions:
        yield entry(usage(action), f"{action['help']}.")
        yield from (entry(flag(own), f"{own['help']}.", "\t") for own in own_flags(action))
    yield "# OPTIONS\n"
    for option in options:
        if option["heading"]:
            yield f"## {option['heading']}\n"
        yield entry(flag(option), meaning(option))


def markdown(verbs: list[Item], actions: list[Item], options: list[Item]) -> Iterator[str]:
    def row(term: str, text: str, indent: str = "") -> str:
        return "| {}`{}` | {} |".format(indent, term.replace("|", "\\|"), text.replace("*", "\\*"))

    yield "# Verbs and options\n\n<!-- Written by reference.py. -->\n"
    yield "`[OPTIONS]` are those of a run, which follow the verbs.\n\n| Verb | Does |\n|---|---|"
    for action in actions:
        yield row(usage(action), action["help"])
        yield from (row(flag(own), own["help"], "&emsp;") for own in own_flags(action))
    for option in options:
        if option["heading"]:
            yield f"\n## {option['heading']}\n\n| Option | Meaning |\n|---|---|"
        yield row(flag(option), meaning(option))


def names(items: list[Item]) -> str:
    return " ".join(item["name"] for item in items)


def bash(verbs: list[Item], actions: list[Item], options: list[Item]) -> Iterator[str]:
    yield "_tsjail() {\n\tlocal word=${COMP_WORDS[COMP_CWORD]} choices="
    yield '\tif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then'
    yield '\t\t[[ ${COMP_WORDS[COMP_CWORD - 1]} != -- ]] || choices=$(compgen -c -- "$word")'
    yield '\telif [[ $word == -* ]]; then\n\t\tcase "${COMP_WORDS[*]:1} " in'
    for action in filter(own_flags, actions):
        yield f'\t\t"{action["name"]} "*) choices="{names(action["flags"])}" ;;'
    yield f'\t\t*) choices="{names(options)}" ;;\n\t\tesac'
    yield '\telse\n\t\tcase "$COMP_CWORD ${COMP_WORDS[1]}" in'
    yield f'\t\t"1 "*) choices="{names(verbs)}" ;;'
    for verb in verbs:
        yield f'\t\t"2 {verb["name"]}") choices="{names(verb["actions"])}" ;;'
    yield '\t\tesac\n\tfi\n\tmapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")\n}'
    yield "complete -o default -F _tsjail tsjail"


def zsh(verbs: list[Item], actions: list[Item], options: list[Item]) -> Iterator[str]:
    def spec(option: Item) -> str:
        text = re.sub(r"([][:])", r"\\\1", option["help"])
        value = ":value:_files" if option["argument"] else ""
        return shlex.quote(f"*{option['name']}[{text}]{value}")

    yield "#compdef tsjail\ncase $CURRENT:$words[2] in"
    for verb in verbs:
        yield f"3:{verb['name']}) compadd {names(verb['actions'])} && return ;;"
    yield 'esac\ncase "$words[2,3] " in'
    for action in filter(own_flags, actions):
        specs = " ".join(map(spec, action["flags"]))
        yield f"'{action['name']} '*) _arguments {specs} '*:file:_files'; return ;;"
    yield "esac\n_arguments -S \\"
    yield from (f"\t{spec(option)} \\" for option in options)
    yield f"\t'1:verb:({names(verbs)})' '*::command:_normal'"


def fish(verbs: list[Item], actions: list[Item], options: list[Item]) -> Iterator[str]:
    def line(condition: str, option: Item) -> str:
        form = "-l" if option["name"].startswith("--") else "-s"
        name = option["name"].lstrip("-") + (" -r" if option["argument"] else "")
        return f"{start} -n '{condition}' {form} {name} -d {shlex.quote(option['help'])}"

    def seen(words: str) -> str:
        return " && ".join(f"__fish_seen_subcommand_from {word}" for word in words.split())

    start = "complete -c tsjail"
    for verb in verbs:
        yield f"{start} -f -n __fish_use_subcommand -a {verb['name']}"
        yield f"{start} -n '{seen(verb['name'])}' -a '{names(verb['actions'])}'"
    yield "function __tsjail_takes_run_options"
    yield from (f"\t{seen(action['name'])} && return 1" for action in filter(own_flags, actions))
    yield "\treturn 0\nend"
    for action in actions:
        yield from (line(seen(action["name"]), own) for own in own_flags(action))
    yield from (line("__tsjail_takes_run_options", option) for option in options)


def main() -> None:
    def ask(*words: str) -> Any:
        return json.loads(subprocess.check_output([program, *words, "--reference"]))

    program, form = sys.argv[1:]
    program = os.path.abspath(program) if "/" in program else program
    tables = ask()
    options = [{**option, "name": f"--{option['name']}"} for option in tables["options"]]
    actions = list(commands(tables["verbs"]))
    for action in actions:
        takes_run_options = "[OPTIONS]" in action["operands"]
        action["flags"] = [] if takes_run_options else ask(*action["name"].split())
    forms = {"man": man, "markdown": markdown, "bash": bash, "zsh": zsh, "fish": fish}
    print(*forms[form](tables["verbs"], actions, options), sep="\n")


main()
