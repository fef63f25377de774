# Why something failed. The message is empty if nothing did.

uint16 code            # One of the error codes of the Navigate action
string message
string[] blocked_edge  # With BLOCKED: the two places that the obstacle separates, if known
