# Where the agent stands. On `place` the map acknowledges that it has committed an observation;
# on `arrival` the world acknowledges that it has carried out a decision. On `look_failure`
# it says why no observation will come.

std_msgs/Header header
Step step
string place
Fault fault
