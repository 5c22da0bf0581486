"""The token that a user types to confirm a command that deletes or replaces data."""

from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError


def require(app: App, verb: str, given: str | None, *, dry_run: bool) -> None:
    """Check the token. A dry run may leave it out, so that one can look before confirming."""
    token = f"{verb}-{app.name.upper()}"
    if given != token and not (dry_run and given is None):
        raise StrongroomError(
            "confirmation_required",
            "This needs its exact token.",
            expected=token,
            found="none" if given is None else repr(given),
            hint=f"See what would happen with --dry-run, then add --confirm {token}",
        )
