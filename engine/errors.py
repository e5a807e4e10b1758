"""The failures that Passbench explains to its user."""

import errno
import re

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class PassbenchError(Exception):
    """A failure whose message is fit to show as it is."""


class InputError(PassbenchError):
    """A file, option or edit that cannot be used."""


class UntrustedError(InputError):
    """A file that could run code, and that the user has not said to trust."""


class TextError(InputError):
    """A model's text does not parse. `line` and `column` count from 1, and are 0 if not known."""

    def __init__(self, message: str, cause: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.cause, self.line, self.column = cause, line, column


class StorageError(InputError):
    """A folder cannot be written: its disk is full, or it is read-only."""


class ModelError(PassbenchError):
    """The model failed to compile or run."""


class NeedsOwnWeights(ModelError):
    """What is to be handed on works only with the user's weights, who has not agreed to that."""


class WrongMachine(ModelError):
    """The module is fine, but this machine lacks the device or the CPU that it is for."""


class MachineError(PassbenchError):
    """Another machine cannot be reached or used. It says nothing about the model."""


class InternalError(PassbenchError):
    """A bug of Passbench's own. It says nothing about the model or the compiler."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class Cancelled(PassbenchError):
    """The job was cancelled."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


def text_error(name: str, position: re.Match[str] | None, cause: str) -> TextError:
    """The groups of `position` are the line and the column."""
    if not position:
        return TextError(f"{name}: {cause}", cause)
    line, column = map(int, position.groups())
    return TextError(f"{name}, line {line}, column {column}: {cause}", cause, line, column)


def unreadable(path: object, error: Exception) -> InputError:
    return InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def unwritable(path: object, error: OSError, remedy: str = "") -> StorageError:
    return StorageError(f"Cannot write {path}: {error.strerror or error}. {remedy}".strip())


def storage_fault(error: BaseException) -> StorageError | None:
    """For an error that no code expected, if a full or read-only disk is its cause."""
    if not (isinstance(error, OSError) and error.errno in _NO_ROOM):
        return None
    return unwritable(error.filename or "a temporary file", error)


def first_line(error: BaseException) -> str:
    """What another library's error says, without the stack or the IR that often follows."""
    return str(error).strip().partition("\n")[0]
