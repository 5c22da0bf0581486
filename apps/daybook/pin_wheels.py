"""Print the recipe's `wheels` list: the newest wheels that pip finds, with their pins."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

# Without their dependencies, which only the parts that Daybook does not import need.
DISTRIBUTIONS = ("numpy", "onnxruntime", "tokenizers<1")  # 1.0 needs Python 3.11
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
PLATFORMS = (
    ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
    ("win_amd64",),
    ("macosx_14_0_arm64",),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
        for tags in PLATFORMS:
            for python in PYTHONS:
                target = [f"--python-version={python}", *(f"--platform={tag}" for tag in tags)]
                subprocess.run([*pip, "--dest", folder, *target, *DISTRIBUTIONS], check=True)
        print("wheels = [")
        for path in sorted(Path(folder).iterdir()):
            size, sha256 = path.stat().st_size, hashlib.sha256(path.read_bytes()).hexdigest()
            print(f'    {{ file = "{path.name}", size = {size}, sha256 = "{sha256}" }},')
        print("]")


if __name__ == "__main__":
    main()
