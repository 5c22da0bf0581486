"""The one error type, and the exit code of each error code. The launcher imports this module."""

EXIT_CODES = {
    "system_refused": 1,
    "state_damaged": 1,
    "build_failed": 1,
    "core_failed": 1,
    "usage": 2,
    "invalid_recipe": 2,
    "invalid_lock": 2,
    "not_installed": 2,
    "no_such_version": 2,
    "selection_required": 2,
    "signature_invalid": 3,
    "insecure_url": 3,
    "metadata_replayed": 3,
    "metadata_expired": 3,
    "size_mismatch": 3,
    "digest_mismatch": 3,
    "unsafe_layout": 3,
    "executable_mismatch": 3,
    "evidence_mismatch": 3,
    "profile_mismatch": 3,
    "handshake_failed": 3,
    "self_test_failed": 3,
    "runtime_changed": 3,
    "backup_invalid": 3,
    "wrong_passphrase": 3,
    "problems_found": 3,
    "rehearsal_failed": 3,
    "download_failed": 4,
    "publish_failed": 4,
    "upload_failed": 4,
    "busy": 5,
    "confirmation_required": 6,
    "destination_refused": 6,
    "no_previous_version": 6,
    "path_taken": 6,
    "unsafe_home": 6,
    "downgrade_refused": 6,
    "withdrawn": 6,
    "publisher_changed": 6,
    "store_format": 6,
    "newer_format": 6,
    "unsupported_platform": 7,
    "requirement_unmet": 7,
    "toolkit_required": 7,
    "host_failed": 7,
    "interrupted": 130,
}
APP_UNTOUCHED = "No installed version and no data was changed."
STORE_UNTOUCHED = "The store is as it was."  # For an `ErrorContext`.
_TOO_MANY_OPEN_FILES = 24  # EMFILE, on every system.
_WINDOWS_FILE_IN_USE = (5, 32, 33)  # Access denied, a sharing violation and a lock violation.


class StrongroomError(Exception):
    """A refusal or failure. `code` is stable; the texts are for people."""

    def __init__(
        self, code: str, message: str, *, hint: str, expected: object = None, found: object = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.exit_code = EXIT_CODES[code]
        self.hint = hint
        self.summary = message
        self.expected = None if expected is None else str(expected)
        self.found = None if found is None else str(found)
        self.untouched: str | None = None  # A sentence that says what was not changed.
        self.subject: str | None = None  # The tool that failed, in a command on several.

    @property
    def message(self) -> str:
        lines = [self.summary]
        if self.expected is not None:
            lines.append(f"  expected: {self.expected}")
        if self.found is not None:
            lines.append(f"  found:    {self.found}")
        if self.untouched:
            lines.append(self.untouched)
        return "\n".join(lines)

    def details(self) -> dict[str, str | None]:
        """Return it as `--json` prints it."""
        return {key: getattr(self, key) for key in ("code", "message", "hint", "expected", "found")}

    def __str__(self) -> str:
        return self.message


def from_os_error(error: OSError) -> StrongroomError:
    message = f"The system refused: {error.strerror or error}"
    if isinstance(error.filename, str):
        message += f": {error.filename}"
    if error.errno == _TOO_MANY_OPEN_FILES:
        hint = "Allow more open files, as with `ulimit -n 256`, then run the command again."
        return StrongroomError("system_refused", message, hint=hint)
    if isinstance(error, (FileExistsError, NotADirectoryError)):
        hint = "A file is in the way. Name another path, or move that file and try again."
        return StrongroomError("system_refused", message, hint=hint)
    if getattr(error, "winerror", None) in _WINDOWS_FILE_IN_USE:
        first_step = "Close any program that has it open"
    else:
        first_step = "Check the free space"
    hint = f"{first_step}, check the permissions there, then run the command again."
    return StrongroomError("system_refused", message, hint=hint)


class ErrorContext:
    """Adds a sentence to any error in its `with` block, saying what was left untouched.

    It also turns an OSError into a StrongroomError. The innermost context wins.
    """

    def __init__(self, untouched: str) -> None:
        self._untouched = untouched

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, OSError):
            translated = from_os_error(error)
            translated.untouched = self._untouched
            raise translated from error
        if isinstance(error, StrongroomError) and error.untouched is None:
            error.untouched = self._untouched
