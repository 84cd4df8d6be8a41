"""What all the readers share: typed rows, bad rows, and the columns that they have in common."""
