"""Tables to arrays, transformations and data generators."""
