"""The indexes that a search reads: words, cues and error signatures."""
