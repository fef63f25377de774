# Where the agent stands. On `place` the map acknowledges that it has committed an observation;
# on `arrival` the world acknowledges that it has carried out a decision.

std_msgs/Header header
Step step
string place
string error  # Why the world or the map failed; empty on success
