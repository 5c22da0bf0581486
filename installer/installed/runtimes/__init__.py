"""The installed trees of files, and what programs add to them."""
