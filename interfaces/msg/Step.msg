# Identifies one step of one episode. A message for a step that nobody awaits is dropped.

string episode  # The UUID of the navigate goal, in hexadecimal
uint32 number   # From 1; 0 is before the first look
