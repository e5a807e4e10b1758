"""Takes the passes from a lit test's RUN lines. They are only read, and never run."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.pipeline.pass_lists import PassList, from_arguments

_RUN = re.compile(r"^[ \t]*//[ \t]*RUN:(.*)$", re.MULTILINE)
_OPT_TOOL = re.compile(r".*[-_%]opt\}?(?:\.exe)?")
_PUNCTUATION = "|&;<>"
# Such as < or >>, and the >& of 2>&1.
_REDIRECTION = re.compile(r"&?[<>]+[&|]?")
_TEST_FILE = "%s"
_SUBSTITUTION = re.compile(r"%[%psS]")
_VALUE_WITH_PATH = re.compile(r"(?<==)[^\s{}]*%[psS][^\s{}]*")


def pass_lists_in(text: str, file: Path | None = None) -> list[PassList]:
    """One for each different run of an `opt` tool on the test, if its line can be read.

    `file` is the test's own, which `%s` stands for. `%p` and `%S` stand for its folder.
    """
    lines = "\n".join(line.strip() for line in _RUN.findall(text)).replace("\\\n", " ")
    found = []
    for line in lines.splitlines():
        with suppress(ValueError, InputError):
            found += [from_arguments(words) for words in _runs_of_opt_tools(line)]
    return list(dict.fromkeys(_with_paths(each, file) if file else each for each in found))


def _runs_of_opt_tools(line: str) -> list[list[str]]:
    """The words of each. A tool that does not read the test goes on with the last one's result."""
    runs: list[list[str]] = []
    for words, reads_test in _commands_in(line):
        tools = (n for n, w in enumerate(words) if w[:1] != "-" and _OPT_TOOL.fullmatch(w))
        if (start := next(tools, None)) is not None:
            if reads_test or not runs:
                runs.append([])
            runs[-1] += words[start:]
    return runs


def _commands_in(line: str) -> Iterator[tuple[list[str], bool]]:
    """The words of each simple command without its redirections, and whether it reads the test."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    redirected: list[str] = []
    for word in lexer:
        if _REDIRECTION.fullmatch(word):
            redirected.append(next(lexer, ""))
        elif word.strip(_PUNCTUATION) or not word:
            words.append(word)
        else:
            yield words, _TEST_FILE in (*words, *redirected)
            words = []
            redirected = []
    yield words, _TEST_FILE in (*words, *redirected)


def _with_paths(passes: PassList, file: Path) -> PassList:
    folder = file.parent.as_posix()
    meanings = {"%%": "%", "%s": file.as_posix(), "%p": folder, "%S": folder}

    def substituted(text: str) -> str:
        return _SUBSTITUTION.sub(lambda found: meanings[found[0]], text)

    def as_option(value: re.Match[str]) -> str:
        path = substituted(value[0])
        return f"{{{path}}}" if " " in path else path

    pipeline = _VALUE_WITH_PATH.sub(as_option, passes.passes)
    return PassList(pipeline, tuple(map(substituted, passes.flags)))
