"""Embeds views and words with SigLIP, so that any words can be matched against a stored view.

Only `image_embedder` and `image_graph` need the vision libraries. The rest needs NumPy alone.
"""
