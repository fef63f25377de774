# One picture of a panorama, before it is captioned.

float64 yaw        # Of its centre, from the transforms of its own stamp
float64 elevation
float64 field      # Radians from side to side
uint8[] jpeg
