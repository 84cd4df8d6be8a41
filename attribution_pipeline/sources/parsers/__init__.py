"""Cells to typed values, as SQL expressions that give NULL for what they cannot read."""
