"""From a chat reply to the story alone."""
