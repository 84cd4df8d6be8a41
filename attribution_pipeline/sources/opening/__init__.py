"""A file or a frame, opened as far as its header, and which of its columns has which role."""
