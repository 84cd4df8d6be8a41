"""Checks that compare the files with one another and with the settings."""
