"""The ground floor: errors, limits, files, archives, processes, and what differs by OS."""
