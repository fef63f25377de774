"""Training the parser, on sentences that templates generate."""
