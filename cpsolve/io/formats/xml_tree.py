"""A minimal XML tree whose elements know their lines, for error messages."""

from dataclasses import dataclass, field
from xml.parsers import expat

from cpsolve.errors import InputError, build_unknown_name_error


@dataclass
class XmlElement:
    """An element, with its tag in uppercase and its `location`, such as "line 7". XML attributes are ignored."""

    tag: str
    location: str
    text_chunks: list[str] = field(default_factory=list)
    children: list[XmlElement] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The element's own text, without outer whitespace."""
        return "".join(self.text_chunks).strip()

    def find_children(self, tag: str) -> list[XmlElement]:
        """Return the children with the tag `tag`."""
        return [child for child in self.children if child.tag == tag]

    def get_child_text(self, tag: str) -> str:
        """Return the text of the child with the tag `tag`, of which there must be exactly one."""
        children = self.find_children(tag)
        if len(children) != 1:
            raise InputError(f"{self.location}: <{self.tag}> needs one <{tag}>, and has {len(children)}")
        return children[0].text

    def reject_unknown_children(self, *known_tags: str) -> None:
        """Raise an `InputError` for a child with another tag, so that a misspelled element is not ignored."""
        for child in self.children:
            if child.tag not in known_tags:
                raise InputError(f"{child.location}: {build_unknown_name_error('element', child.tag, known_tags)}")


def parse_xml(content: bytes) -> XmlElement:
    """Return the root element of a document, which must have no DOCTYPE."""
    parser = expat.ParserCreate()
    document = XmlElement("", "")
    open_elements = [document]

    def open_element(tag: str, _attributes: object) -> None:
        element = XmlElement(tag.upper(), f"line {parser.CurrentLineNumber}")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def reject_doctype(*_: object) -> None:
        raise InputError(f"line {parser.CurrentLineNumber}: a DOCTYPE is not allowed, since it can define entities")

    parser.StartElementHandler = open_element
    parser.EndElementHandler = lambda _tag: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].text_chunks.append(text)
    parser.StartDoctypeDeclHandler = reject_doctype
    try:
        parser.Parse(content, True)  # noqa: FBT003
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    return document.children[0]
