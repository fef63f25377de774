# A waypoint as the copilot is told of it: the caption of its view, and perhaps the image.

string caption
uint8[] picture  # JPEG; empty unless the policy has send_images
