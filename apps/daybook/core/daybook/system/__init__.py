"""Files, folders, keys and sockets on each system. Every hook imports this, so keep it cheap."""

import sys

if sys.platform == "win32":
    from daybook.system import pipe as endpoint
    from daybook.system import windows as native
else:
    from daybook.system import posix as native
    from daybook.system import unix_socket as endpoint

__all__ = ["endpoint", "native"]
