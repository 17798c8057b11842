"""Name what the machine lacks before a long install, rather than when the model starts.

This runs before anything is installed, so it keeps to what an old Python can parse.
"""

import ctypes
import importlib.util
import os
import platform
import shutil
import sys
import sysconfig
from pathlib import Path

PYTHON = "python{}.{}".format(*sys.version_info)


def check_python() -> None:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(
            f"Python 3.11, 3.12 or 3.13 is needed, but this is {platform.python_version()}.\n"
            "Name another one like this: make setup PYTHON=python3.12"
        )

    if not importlib.util.find_spec("ensurepip"):
        sys.exit(f"Python's venv module is incomplete. Run: sudo apt-get install {PYTHON}-venv")


def check_system(device: str) -> None:
    if sys.platform != "linux":
        sys.exit("The pinned vLLM builds run only on Linux.")

    # On a GPU, vLLM compiles kernels as it starts.
    missing = {}
    if device == "gpu" and not shutil.which(os.environ.get("CXX", "g++")):
        missing["g++"] = "a C++ compiler"
    if device == "gpu" and not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing[f"{PYTHON}-dev"] = "Python's headers"
    if device == "cpu" and not can_load("libnuma.so.1"):
        missing["libnuma1"] = "libnuma"

    if missing:
        sys.exit(
            f"vLLM needs {' and '.join(missing.values())}. On Debian or Ubuntu, run:\n"
            f"  sudo apt-get install {' '.join(missing)}"
        )


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    check_python()
    if sys.argv[1:]:
        check_system(device=sys.argv[1])
