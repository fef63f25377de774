# Sent when an episode begins, and again when it ends.
# It holds what a replay needs beyond the other topics.

uint16 format_version  # Of a recording as a whole. It comes first, so that any release can read it
std_msgs/Header header
string episode
string label
string instruction
PolicyInfo policy

# What the episode recalls, as in BeginEpisode. Its own observations are numbered from `end` on.
string map_id
uint64 first
uint64 end
string[] named_places
string[] names
string[] blocked_ends

string ending  # Empty at the beginning. Then as in EndEpisode
Outcome outcome
