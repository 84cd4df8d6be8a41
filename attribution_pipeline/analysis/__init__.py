"""A window's paths -> every model's credit, with what a reader must know about it."""
