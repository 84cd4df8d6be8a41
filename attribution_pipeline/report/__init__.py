"""Analysis -> the page, the exports and the terminal."""
