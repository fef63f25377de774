"""Reading instructions: intents, word lists, paraphrases and the sentence encoder."""
