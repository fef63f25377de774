# What came of an instruction.

string[] path       # Every place passed, from the start
string box          # The object named at the stop, if any
float64 confidence  # From 0 to 1: the policy's own opinion of the stop, not a calibrated probability
Guidance[] guidance # All that the copilot answered, in order
