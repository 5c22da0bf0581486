"""Search by meaning. The models run in a child of the broker, so a broken one harms nothing."""
