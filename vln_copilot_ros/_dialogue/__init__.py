"""Carries out intents and words the replies: all that the agent does above one walk."""
