"""People and jobs that publish one app to one repository, each from a folder of their own."""

import strongroom
from support.lines import skip_rehearsals

ON_GITHUB = "https://github.com/acme/demo"


class Maintainers:
    def __init__(self, publisher, monkeypatch, repository=ON_GITHUB):
        skip_rehearsals(monkeypatch)
        self.publisher = publisher
        self.repository = repository
        self.previous = f"{repository}/releases"
        ending = "latest/download" if repository == ON_GITHUB else "download/latest"
        self.latest = f"{repository}/releases/{ending}/"
        self.addresses = {
            "url": f"{repository}/releases/download/v{{version}}/{{archive}}",
            "updates": self.latest,
        }
        self.key, self.first_key = self.new_key()

    def new_key(self):
        made = strongroom.keygen(out=self.publisher.new_folder() / "key")
        return made["secret_key"], made["key"]

    def release(self, version, out=None, **keys):
        """Return the folder, which is a new one unless `out` is given."""
        out = out or self.publisher.new_folder()
        recipe = self.publisher.recipe(version, **self.addresses | keys)
        strongroom.build_release(recipe, out=out, sign=self.key, previous=self.previous)
        return out

    def amend(self, command, **options):
        out = self.publisher.new_folder()
        command(out, sign=self.key, previous=self.previous, **options)
        return out

    def withdraw(self, version, reason="It eats data."):
        return self.amend(strongroom.withdraw, version=version, reason=reason)

    def publish(self, folder, **options):
        return strongroom.publish(folder, to=self.repository, **options)

    def ship(self, *versions, **keys):
        return [self.publish(self.release(version, **keys)) for version in versions][-1]

    def published(self):
        """Return each version that users are told of, with the reason if it is withdrawn."""
        audit = strongroom.verify(self.latest, key=self.first_key)
        return {each["version"]: each["withdrawn"] for each in audit["history"]}
