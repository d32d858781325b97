"""Builds the page as a tree. Its serializer does the escaping, so no text can become markup."""

from xml.etree.ElementTree import Element

Child = Element | str | None


def tag(selector: str, *children: Child, **attributes: object) -> Element:
    """An element such as "td.number.dim". Children that are None are left out."""
    name, *classes = selector.split(".")
    element = Element(name, {key.replace("_", "-"): str(value) for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def percent(part: float, whole: float) -> str:
    return f"{100 * part / (whole or 1):.2f}%"
