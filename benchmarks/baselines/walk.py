"""The bare walk: list every folder and stat every file. No tool can find a change with less."""

import os
import sys


def walk(folder: str) -> None:
    for entry in os.scandir(folder):
        if entry.is_dir():
            walk(entry.path)
        else:
            entry.stat()


if __name__ == "__main__":
    walk(sys.argv[1])
