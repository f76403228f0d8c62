"""Read what a report says, in its HTML and in its figures."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self._words = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self._words).split())
        self.figures = {it["alt"]: _svg_texts(it["src"]) for tag, it in self.tags if tag == "img"}
        self.sections = [it["id"] for tag, it in self.tags if tag == "section"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._words.append(data)

    def score(self, name):
        word = self.text.split(f" {name} ")[1].split()[0].replace(",", "")
        return float(word[:-1]) / 100 if word.endswith("%") else float(word)


def _svg_texts(address):
    svg = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"))
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]
