"""The kinds of note and of author, which both the tools and the store need to know."""

IMPORT, SHARED_FILE = "import", "shared file"  # as the author of a note
AGENTS = ("agent", "claude", "codex")  # likewise

NOTE_KINDS = (
    "goal",
    "constraint",
    "preference",
    "decision",
    "open_loop",
    "fact",
    "attempt",
    "milestone",
)
