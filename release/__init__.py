"""The publisher's side: from a recipe to cores and locks."""
