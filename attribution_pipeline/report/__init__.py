"""An analysis -> the page, the exports and the terminal."""
