"""Files that file managers and editors leave in any folder. The launcher imports this module."""

_OF_FILE_MANAGERS = (".DS_Store", ".directory", "Thumbs.db", "ehthumbs.db", "desktop.ini")
_SWAP_ENDINGS = (".swp", ".swo", ".swn", ".swx", ".kate-swp")


def is_of_a_file_manager(path: str) -> bool:
    """Return True for a name that Finder, Explorer or Dolphin writes. It holds nobody's work."""
    name = _name_of(path)
    return name in _OF_FILE_MANAGERS or name.startswith("._")


def is_litter(path: str) -> bool:
    """Return True for a file manager's file, or an editor's backup, swap or lock file."""
    name = _name_of(path)
    is_swap_file = name.startswith(".") and name.endswith(_SWAP_ENDINGS)
    is_of_emacs = name.startswith(".#") or (name.startswith("#") and name.endswith("#"))
    return is_of_a_file_manager(name) or is_swap_file or is_of_emacs or name.endswith("~")


def _name_of(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
