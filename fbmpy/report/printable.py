"""Users' text, made safe for one line of a terminal or a figure."""


def printable(text: str) -> str:
    """Without line breaks or control codes, which a quoted cell can hold and XML forbids."""
    return "".join(each if each.isprintable() else " " for each in text)
