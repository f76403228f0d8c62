"""From a file to rows of text, before anything is known of what they mean."""
