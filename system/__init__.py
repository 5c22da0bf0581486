"""The ground floor: errors, limits, private and atomic files, locks, ZIP I/O, OS differences."""
