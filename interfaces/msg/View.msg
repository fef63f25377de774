# One image of a panorama.

float64 yaw        # Radians, counter-clockwise from +x of the map's frame
float64 elevation  # Radians, positive upwards
string caption
uint8[] thumbnail  # JPEG; may be empty
ViewGeometry[<=1] geometry  # If a robot took it
float64 taken_at   # Its Unix time, if it was taken later than the rest of its panorama. Else 0
