# The running policy. Published once, transient local.

string name
string digest      # SHA-256 of the bundle's manifest, the checkpoint or the sentence encoder
string runtime     # With the execution provider in use
uint32 view_width  # Columns of image features that it needs; 0 if it reads captions
uint32 box_width
bool grounds       # Whether it names an object at the stop
uint32 window      # The most places that it sees of a map; 0 for all
uint32 max_steps
float64 min_confidence
Asking[<=1] asking # Empty without a copilot
string adapt       # none, or auto
