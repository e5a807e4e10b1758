"""The `passbench` program: the window, or one of the commands."""

import sys


def main() -> None:
    # Importing a module of commands adds them to the program.
    from passbench.app import (  # noqa: F401
        check_commands,
        commands,
        module_commands,
        setup_commands,
        speed_commands,
    )
    from passbench.app.command_line import COMMANDS, application
    from passbench.app.error_log import keep_error_log

    keep_error_log()
    args = sys.argv[1:]
    if not args or args[0] not in (*COMMANDS, "--help", "-h", "--version"):
        args = ["window", *args]
    application(args, prog_name="passbench")
