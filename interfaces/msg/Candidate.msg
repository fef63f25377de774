# A way on from here, as the copilot is told of it.

string caption
uint8[] picture  # JPEG; empty unless the policy has send_images
