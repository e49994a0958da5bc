"""From a recipe to a journal of finished requests."""
