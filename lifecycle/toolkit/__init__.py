"""Build and remove Strongroom itself."""
