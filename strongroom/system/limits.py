"""Every limit on size, count and time. docs/reference/limits.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

DOCUMENT_BYTES = 1 * MIB  # a recipe, lock, key or signature
INDEX_BYTES = 16 * MIB
VERSION_LIST_BYTES = 64 * MIB  # of a tool with a short name
NOTES_CHARACTERS = 20_000  # of one version's release notes
CORE_BYTES = 4 * GIB
UNPACKED_BYTES = 16 * GIB
MEMBERS = 200_000
MEMBER_NAME_BYTES = 1024
MEMBER_DEPTH = 64
TAR_HEADER_BYTES = 256 * KIB  # for one entry, with its long names and attributes
TAR_PADDING_BYTES = 4 * MIB
DECOMPRESSOR_BYTES = 256 * MIB  # what xz and zstd may need for their window
LINK_HOPS = 40
SBOM_BYTES = 64 * MIB
PATCHED_FILE_BYTES = 160 * MIB  # Making its patch takes 17 times its size in memory.
PATCH_MANIFEST_BYTES = 4 * MIB

PROBE_SECONDS = 10.0
PROBE_OUTPUT_BYTES = 1 * MIB
STORE_WAIT_SECONDS = 10.0
HELD_FILE_SECONDS = 5.0  # on Windows, for another program to let go of a file
SELF_TEST_SECONDS = 120.0
PIP_SECONDS = 1800.0  # for one wheel
CUSTODY_SECONDS = 60.0  # for a core's `export` or `import`
SNAPSHOTS_KEPT, SNAPSHOT_DAYS = 3, 30  # Older ones stay only while they are among the latest.
GUESSED_SNAPSHOT_BYTES = 256 * MIB
SNAPSHOT_SECONDS = 3600.0
HOST_SECONDS = 60.0  # for one command of Codex or Claude Code
HOST_OUTPUT_BYTES = 16 * MIB
HOOK_WAIT_SECONDS = 1.0  # for a store that is being maintained
FIRST_CALL_SECONDS = 20.0  # for an install, before a tool call is told to try again
DIFF_SECONDS = 10.0  # to compare two files for a patch, and again for each MiB
REHEARSAL_STEP_SECONDS = 600.0
SCRYPT_WORK_FACTOR = 20  # 1 GiB of memory

ROOTS = 255  # of a site's keys. Released installers look for no more.
SCANNED_FILE_BYTES = 1 * MIB  # searched for credentials
PUBLISH_WAIT_SECONDS = 900.0  # for a forge's rate limit
HISTORY_LOCK_SECONDS = 300.0  # after which another job's lock on a forge counts as abandoned

API_PAGES = 100  # of one list from a forge
REDIRECTS = 10
FRUITLESS_ATTEMPTS = 4  # per address; an attempt that adds bytes does not count
FIRST_RETRY_SECONDS = 0.25
RETRY_AFTER_SECONDS = 30.0
SILENCE_SECONDS = 20.0
DEADLINE_SECONDS = 60.0  # per address, plus the time that the slowest rate needs
SLOWEST_BYTES_PER_SECOND = 16 * KIB
KEPT_CONNECTION_SECONDS = 30.0
CONNECTIONS_FOR_A_FILE = 4
EXTRA_CONNECTIONS_IN_ALL = 8  # beyond the first of each file
SMALLEST_PART_BYTES = MIB
SPEED_SAMPLE_SECONDS = 0.1  # for which the first connection is watched
SLOW_DOWNLOAD_SECONDS = 0.75  # If it would take longer to finish, the others start.


def describe_size(size: int) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size / unit:.1f}".removesuffix(".0") + f" {name}"
    return f"{size} B"
