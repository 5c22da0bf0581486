"""An app's life after its install: update, rollback, backup, restore, reset, uninstall, doctor."""
