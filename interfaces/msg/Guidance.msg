# The copilot's answer. Its text is only ever read as words, by the parser and the policy.

std_msgs/Header header
Step step
string kind      # translation, room, location, prioritization, destination, observations or all
string text      # May be empty, where there is nothing to add
string model
float64 seconds
bool cached      # The model was not asked anew
string failure   # Why there is no answer; empty if there is one
