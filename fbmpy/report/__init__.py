"""Text layouts, figures and HTML."""
