"""Finds any words in the views' image embeddings, and works out where the thing is."""
