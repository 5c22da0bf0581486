"""Whatever removes or changes stored entries: erasing, masking, merging and compacting."""
