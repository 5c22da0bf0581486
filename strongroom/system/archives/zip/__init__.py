"""The one ZIP reader and the one ZIP writer."""
