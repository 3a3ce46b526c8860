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


def usages(verbs: list[Item]) -> Iterator[tuple[str, str]]:
    for verb in verbs:
        for action in verb["actions"] or [{**verb, "name": ""}]:
            words = f"{verb['name']} {action['name']} {action['operands']}"
            yield " ".join(words.split()), action["help"]


def flag(option: Item) -> str:
    return f"--{option['name']} {option['argument'] or ''}".strip()


def meaning(option: Item) -> str:
    text: str = f"{option['help']}." + " Adds up." * option["adds_up"]
    default = option["default"] or (option["variable"] and f"${option['variable']}")
    return f"{text} Default: {default}." if default else text


def man(verbs: list[Item], options: list[Item]) -> Iterator[str]:
    def entry(term: str, text: str) -> str:
        term, text = (re.sub(r"([*_\\])", r"\\\1", part) for part in (term, text))
        return f"*{term}*\n\t{text}\n"

    yield MAN_HEAD
    yield from (entry(usage, f"{text}.") for usage, text in usages(verbs))
    yield "# OPTIONS\n"
    for option in options:
        if option["heading"]:
            yield f"## {option['heading']}\n"
        yield entry(flag(option), meaning(option))


def markdown(verbs: list[Item], options: list[Item]) -> Iterator[str]:
    def row(term: str, text: str) -> str:
        return "| `{}` | {} |".format(term.replace("|", "\\|"), text.replace("*", "\\*"))

    yield "# Verbs and options\n\n<!-- Written by reference.py. -->\n\n| Verb | Does |\n|---|---|"
    yield from (row(usage, text) for usage, text in usages(verbs))
    for option in options:
        if option["heading"]:
            yield f"\n## {option['heading']}\n\n| Option | Meaning |\n|---|---|"
        yield row(flag(option), meaning(option))


def names(items: list[Item], prefix: str = "") -> str:
    return " ".join(prefix + item["name"] for item in items)


def bash(verbs: list[Item], options: list[Item]) -> Iterator[str]:
    yield "_tsjail() {\n\tlocal word=${COMP_WORDS[COMP_CWORD]} choices="
    yield '\tcase "$COMP_CWORD ${COMP_WORDS[COMP_CWORD - 1]} $word" in'
    yield f'\t*" -"*) choices="{names(options, "--")}" ;;'
    yield f'\t"1 "*) choices="{names(verbs)}" ;;'
    for verb in verbs:
        yield f'\t"2 {verb["name"]} "*) choices="{names(verb["actions"])}" ;;'
    yield '\tesac\n\t[[ $word == -* || $choices != -* ]] || choices='
    yield '\tmapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")\n}'
    yield "complete -o default -F _tsjail tsjail"


def zsh(verbs: list[Item], options: list[Item]) -> Iterator[str]:
    yield "#compdef tsjail\ncase $CURRENT:$words[2] in"
    for verb in verbs:
        yield f"3:{verb['name']}) compadd {names(verb['actions'])} && return ;;"
    yield "esac\n_arguments -S \\"
    for option in options:
        text = re.sub(r"([][:])", r"\\\1", option["help"])
        value = ":value:_files" if option["argument"] else ""
        yield "\t" + shlex.quote(f"*--{option['name']}[{text}]{value}") + " \\"
    yield f"\t'1:verb:({names(verbs)})' '*::command:_normal'"


def fish(verbs: list[Item], options: list[Item]) -> Iterator[str]:
    start = "complete -c tsjail"
    for verb in verbs:
        yield f"{start} -f -n __fish_use_subcommand -a {verb['name']}"
        seen = f"'__fish_seen_subcommand_from {verb['name']}'"
        yield f"{start} -n {seen} -a '{names(verb['actions'])}'"
    for option in options:
        value = " -r" if option["argument"] else ""
        yield f"{start} -l {option['name']}{value} -d {shlex.quote(option['help'])}"


def main() -> None:
    program, form = sys.argv[1:]
    program = os.path.abspath(program) if "/" in program else program
    tables = json.loads(subprocess.check_output([program, "--reference"]))
    forms = {"man": man, "markdown": markdown, "bash": bash, "zsh": zsh, "fish": fish}
    print(*forms[form](tables["verbs"], tables["options"]), sep="\n")


main()
