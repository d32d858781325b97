"""The mapper for translations, whose language is the name of their file."""

from pathlib import PurePosixPath


def messages(file):
    language = PurePosixPath(file.path).stem
    for name, message in file.data.items():
        yield (language, name), message
