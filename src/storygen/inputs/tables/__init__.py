"""Rows from files as people save them, each with its place in the file for error messages."""
