"""The `/` that divides an FBM command's words into sections."""

from collections.abc import Sequence


def split_at_slash(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words before the first `/`, and those after it. Without one, all come before."""
    slash = words.index("/") if "/" in words else len(words)
    return list(words[:slash]), list(words[slash + 1 :])


def split_sections(words: Sequence[str]) -> list[list[str]]:
    """One section more than there are slashes."""
    sections: list[list[str]] = [[]]
    for word in words:
        if word == "/":
            sections.append([])
        else:
            sections[-1].append(word)
    return sections
