"""A check by people: a blind sample in a spreadsheet, their answers, and how far they agree."""
