"""The `yaml`, `yaml-docs` and `yaml-1.1` loaders: the fastest of three parsers that is safe for the file."""

from codecs import BOM_UTF8
from typing import Any

from fsmr import native
from fsmr.loaders.checkout import conflict_marker
from fsmr.loaders.content import RawFile
from fsmr.loaders.errors import LoadError
from fsmr.loaders.positions import Locator, Outline


def load_quickly(file: RawFile) -> Any:
    """The data by the C module's parser, or NotImplemented."""
    if not native.compiled or file.encoding != "utf-8" or file.loader == "yaml-1.1":
        return NotImplemented
    content = file.content.removeprefix(BOM_UTF8)
    data = native.compiled.parse_yaml(content.replace(b"\r\n", b"\n") if b"\r" in content else content)
    return [data] if file.loader == "yaml-docs" and data is not NotImplemented else data


def load(file: RawFile, keep_spelling: bool = False) -> Any:
    """With `keep_spelling`, which is slow, each unquoted number or bool comes as Written."""
    if not keep_spelling and (data := load_quickly(file)) is not NotImplemented:
        return data
    from fsmr.loaders.yaml import fast

    text = file.document()
    several = file.loader == "yaml-docs"
    documents = None if keep_spelling or file.loader == "yaml-1.1" else fast.documents(text)
    if documents is None or (len(documents) > 1 and not several):
        places = _compose(file, text, keep_spelling)
        if len(places) > 1 and not several:
            hint = "Use the `yaml-docs` loader to read them as a list, or remove the `---` between them."
            raise LoadError("the file holds more than one YAML document", places[1].line, 1, hint)
        documents = [place.data() for place in places]
    # A conflict around a whole list is valid YAML: one long piece of text.
    if str in map(type, documents) and (conflict := conflict_marker(file)):
        raise conflict
    if several:
        return documents
    return documents[0] if documents else None


def locator(file: RawFile) -> Locator:
    return outline(file).find


def outline(file: RawFile, keep_spelling: bool = False) -> Outline:
    places = _compose(file, file.document(), keep_spelling)
    return Outline(1, 1, places) if file.loader == "yaml-docs" or not places else places[0]


def _compose(file: RawFile, text: str, keep_spelling: bool) -> list[Outline]:
    from fsmr.loaders.yaml.composer import compose

    return compose(text, legacy=file.loader == "yaml-1.1", keep_spelling=keep_spelling)
