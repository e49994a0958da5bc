"""Moved to judging.py."""

from storygen.cli.judging import calibrate

COMMANDS = [calibrate]
