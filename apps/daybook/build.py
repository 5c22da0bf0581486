"""Put Daybook's core and its pinned libraries into a folder. The recipe runs this."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(target: str) -> int:
    shutil.copytree(HERE / "core", target, dirs_exist_ok=True)
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    pins = ["--no-deps", "--only-binary=:all:", "--require-hashes", "-r", "requirements.txt"]
    with tempfile.TemporaryDirectory() as folder:
        # `pip install` would add scripts that name this machine's Python.
        if code := subprocess.call([*pip, *pins, "--dest", folder], cwd=HERE):
            return code
        for path in Path(folder).iterdir():
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(target)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
