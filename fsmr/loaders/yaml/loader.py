"""The `yaml`, `yaml-docs` and `yaml-1.1` loaders: the fast parser where it is safe, else PyYAML's."""

from typing import Any

from fsmr.loaders.checkout import conflict_marker
from fsmr.loaders.content import RawFile
from fsmr.loaders.errors import LoadError
from fsmr.loaders.positions import Locator, Outline
from fsmr.loaders.yaml import fast


def load(file: RawFile) -> Any:
    text = file.document()
    several = file.loader == "yaml-docs"
    documents = None if file.loader == "yaml-1.1" else fast.documents(text)
    if documents is None or (len(documents) > 1 and not several):
        from fsmr.loaders.yaml.composer import expand

        places = _compose(file, text)
        if len(places) > 1 and not several:
            hint = "Use the `yaml-docs` loader to read them as a list, or remove the `---` between them."
            raise LoadError("the file holds more than one YAML document", places[1].line, 1, hint)
        documents = [expand(place) for place in places]
    # A conflict around a whole list is valid YAML: one long piece of text.
    if str in map(type, documents) and (conflict := conflict_marker(file)):
        raise conflict
    if several:
        return documents
    return documents[0] if documents else None


def locator(file: RawFile) -> Locator:
    places = _compose(file, file.document())
    if file.loader == "yaml-docs" or not places:
        return Outline(1, 1, places).find
    return places[0].find


def _compose(file: RawFile, text: str) -> list[Outline]:
    from fsmr.loaders.yaml.composer import compose

    return compose(text, legacy=file.loader == "yaml-1.1")
