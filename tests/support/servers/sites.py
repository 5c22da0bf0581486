"""A publisher's site with a history, and their keys by name."""

import shutil

import strongroom
from support.lines import skip_rehearsals


class Site:
    def __init__(self, publisher, serve, monkeypatch, key=None):
        skip_rehearsals(monkeypatch)
        self._publisher = publisher
        self.folder = publisher.new_folder() / "dist"
        self.server = serve(self.folder)
        self.url = self.server.url
        self.key = key  # The name of the one that signs.

    def secret(self, name):
        path = self._publisher.folder / f"{name}.key"
        if name and not path.exists():
            strongroom.keygen(out=path)
        return path if name else None

    def public(self, name):
        return self.secret(name).with_suffix(".pub").read_text().splitlines()[1]

    def release(self, *versions, out=None, channel=None, previous=None, replace=False, **keys):
        for version in versions:
            recipe = self._publisher.recipe(version, **keys)
            settings = {"sign": self.secret(self.key), "channel": channel, "previous": previous}
            settings["replace"] = replace
            result = strongroom.build_release(recipe, out=out or self.folder, **settings)
        return result

    def withdraw(self, version, reason="It eats data.", **options):
        return strongroom.withdraw(
            self.folder, version=version, reason=reason, sign=self.secret(self.key), **options
        )

    def rotate(self, to, by=None, **options):
        result = strongroom.rotate(
            self.folder, sign=self.secret(by or self.key), to=self.secret(to), **options
        )
        self.key = to or self.key
        return result

    def copy(self):
        return shutil.copytree(self.folder, self._publisher.new_folder() / "copy")

    def replace_by(self, folder):
        shutil.rmtree(self.folder)
        shutil.copytree(folder, self.folder)
