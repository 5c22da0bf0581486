"""Finding notes, and handing them back as inert text."""
