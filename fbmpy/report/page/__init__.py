"""One self-contained HTML page about a log."""

from fbmpy.report.page.sections import write_page

__all__ = ["write_page"]
