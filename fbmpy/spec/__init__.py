"""What users specify, as frozen dataclasses with parse(words) and words()."""
