# A stored observation that an episode recalls, for a listener who did not hear it being made.

string map_id
uint64 number
Observation observation
