"""What the parsers' property tests share."""

from fbmpy.errors import UserError


def parsed_or_none(parse, *arguments):
    """The parser's value, or None after a clean error. Any other exception fails the test."""
    try:
        return parse(*arguments)
    except UserError:
        return None
