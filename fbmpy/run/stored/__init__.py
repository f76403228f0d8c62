"""A log's specifications, cases and rows, as the objects that jobs work with."""
