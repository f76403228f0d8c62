"""The ways in which people save a table of comma-separated text."""

import codecs
import gzip

DECIMAL_COMMAS = "decimal commas", "decimal commas and tabs", "thousands"  # need a header


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def european(text):
    return text.replace(",", ";").replace(".", ",")


FORMS = {
    "commas": lambda text: text,
    "spaces": lambda text: "  " + text.replace(",", "   "),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "bars": lambda text: text.replace(",", "|"),
    "comma and space": lambda text: text.replace(",", ", "),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "quoted decimal commas": lambda text: quoted(european(text), ";").replace(";", ","),
    "thousands": lambda text: european(text).replace("1250", "1.250"),
    "quoted thousands": lambda text: text.replace("1250.5", '"1,250.5"'),
    "comments": lambda text: "# made, by; hand\n" + text.replace("\n", "\n# 1,2,3\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "empty rows": lambda text: ",,\n" + text.replace("\n", "\n,,\n"),
    "final separators": lambda text: text.replace("\n", ",\n"),
    "no final newline": str.rstrip,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "quotes": lambda text: quoted(text, ","),
    "quotes and spaces": lambda text: quoted(text, ",").replace(",", " "),
    "minus signs": lambda text: text.replace("-", "\u2212"),
    "UTF-8 mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "big-endian UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


def quoted(text, separator):
    rows = [line.split(separator) for line in text.splitlines()]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)
