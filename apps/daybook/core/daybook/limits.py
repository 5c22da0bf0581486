"""Every size and time limit. Texts are counted in characters."""

MIB = 1024 * 1024

KEY = 200
TITLE = 500
BODY = 200_000
DETAIL = 20_000  # a symptom, a fix or an outcome
PATH = 4096
PATHS = 200
PARENTS = 16
LINKS = 500
CUES = 20
CUE = 100
NOTES_AT_ONCE = 100
NOTES_COMPARED = 10  # a larger batch is not searched for similar notes
IDS_AT_ONCE = 50
HITS = 100
QUERY = 100_000
QUERY_WORDS = 64
EVIDENCE_SHOWN = 100
HASHED_FILE_BYTES = 8 * MIB  # a larger file is compared by its size and time

MARKDOWN_BYTES = 1 * MIB  # a file to import, or a shared one
FRONT_MATTER = 200_000
EXPORT_BYTES = 64 * MIB
FILES_AT_ONCE = 20_000  # to import, or in .daybook/notes
POINTS_IN_A_FILE = 2000

PROMPT_KEPT = 8000
COMMAND_KEPT = 2000
OUTPUT_KEPT = 16_000
# A hook passes on this much of each text: more than is kept, so that the broker redacts it first.
HOOK_TEXT = 64_000
HOOK_INPUT_BYTES = 256 * MIB
REQUEST_BYTES = 16 * MIB

BRIEF = 4400  # with the lines that tell the agent what Daybook is
LAST_CONVERSATION = 700  # of a brief
RECALL = 2400
RECALLED_NOTES = 3
RECALLED_RULES = 4800  # of the rules for a folder or a pattern, at the first edit there
STOP_ROUNDS = 2
OBLIGATIONS_ASKED = 12
OBLIGATIONS_LISTED = 100

HOOK_SECONDS = 3.0
HOOK_SYNC_SECONDS = 1.0  # after which the other shared files wait for the next hook
STALENESS_SECONDS = 0.3  # in a hook, for files and branches that were not looked at before
BRANCHES_SECONDS = 0.5  # after which a branch counts as unmerged, until a later request
CONNECT_SECONDS = 50.0  # long enough for most backups, and short of the hosts' limit for a tool
PEER_SECONDS = 10.0
MODEL_SECONDS = 100.0  # for one answer, after which the models' process is ended
MODEL_WAIT_SECONDS = 15.0  # how long a search waits for a model that is loading or behind
HOOK_MODEL_SECONDS = 0.15
GIT_SECONDS = 10.0
LOG_BYTES = 256 * 1024
