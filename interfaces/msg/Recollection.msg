# A stored observation that an episode starts from, for a recorder that missed it when it was made.

string map_id
uint64 number
Observation observation
