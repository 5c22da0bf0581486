"""The lowest layer: errors, limits, files, archives, processes, and what differs by OS."""
