"""Takes the passes from a lit test's RUN lines. They are only read, and never run."""

import re
import shlex
from contextlib import suppress

from passbench.engine.errors import InputError
from passbench.engine.pipeline.pass_lists import PassList, from_arguments

_RUN = re.compile(r"^[ \t]*//[ \t]*RUN:(.*)$", re.MULTILINE)
_OPT_TOOL = re.compile(r".*[-_%]opt\}?(?:\.exe)?")


def pass_lists_in(text: str) -> list[PassList]:
    """One for each different RUN line that calls an `opt` tool and can be read."""
    commands = "\n".join(line.strip() for line in _RUN.findall(text)).replace("\\\n", " ")
    found = []
    for command in commands.splitlines():
        with suppress(ValueError, InputError):
            if words := _words_of_opt_tools(command):
                found.append(from_arguments(words))
    return list(dict.fromkeys(found))


def _words_of_opt_tools(command: str) -> list[str]:
    """Of each one in a chain of pipes, from its name on."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    words, is_opt = [], False
    for word in lexer:
        if not word.strip("|&;<>"):
            is_opt = False
        elif is_opt or (not word.startswith("-") and _OPT_TOOL.fullmatch(word)):
            is_opt = True
            words.append(word)
    return words
