# An instruction that the map has stored, and how it ended.

string episode
string instruction
float64 started_at  # Unix time
string status       # As in Reply. Empty if it is still running, or its process died
string reply
Outcome outcome
