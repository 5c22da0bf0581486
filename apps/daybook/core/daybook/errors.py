"""Every failure that Daybook expects."""

EXIT_CODES = {
    "system_refused": 1,
    "broker_unavailable": 1,
    "internal": 1,
    "model_failed": 1,
    "usage": 2,
    "invalid": 2,
    "not_found": 2,
    "store_damaged": 3,
    "problems_found": 3,
    "busy": 5,
    "conflict": 6,
    "checkpoint_required": 6,
    "switched_off": 6,
    "terminal_required": 6,
    "store_format": 6,
    "unsafe_endpoint": 6,
}


class DaybookError(Exception):
    def __init__(self, code: str, message: str, hint: str = "", **details: object) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

    def as_json(self) -> dict[str, object]:
        return {"code": self.code, "message": self.message, "hint": self.hint, **self.details}
