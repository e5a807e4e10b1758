"""The `passbench` program: the window, or one of the commands."""

import sys


def main() -> None:
    from passbench.app.commands import COMMANDS, application

    args = sys.argv[1:]
    if not args or args[0] not in (*COMMANDS, "--help", "-h", "--version"):
        args = ["window", *args]
    application(args, prog_name="passbench")
