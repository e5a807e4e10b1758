"""The `passbench` program: the window, or one of the commands."""

import sys


def main() -> None:
    # Importing a module of commands adds them to the program.
    from passbench.app.cli import (  # noqa: F401
        build_commands,
        check_commands,
        fuzz_command,
        graph_command,
        language_commands,
        memory_command,
        module_commands,
        node_commands,
        setup_commands,
        sharing_commands,
        speed_commands,
    )
    from passbench.app.cli.program import COMMANDS, application
    from passbench.app.error_log import keep_error_log

    keep_error_log()
    args = sys.argv[1:]
    if not args or args[0] not in (*COMMANDS, "--help", "-h", "--version"):
        args = ["window", *args]
    application(args, prog_name="passbench")
