"""The failures that Passbench explains to its user."""


class PassbenchError(Exception):
    """A failure whose message is fit to show as it is."""


class InputError(PassbenchError):
    """A file, option or edit that cannot be used."""


class UntrustedError(InputError):
    """A file that could run code, and that the user has not said to trust."""


class ModelError(PassbenchError):
    """The model failed to compile or run."""


class WrongMachine(ModelError):
    """The module is fine, but this machine lacks the device or the CPU that it is for."""


class Cancelled(PassbenchError):
    """The job was cancelled."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


def unreadable(path: object, error: Exception) -> InputError:
    return InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def first_line(error: BaseException) -> str:
    """What another library's error says, without the stack or the IR that often follows."""
    return str(error).strip().partition("\n")[0]
