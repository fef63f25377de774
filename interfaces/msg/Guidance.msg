# The copilot's answer. Its text is only ever read by the policy's text encoder.

std_msgs/Header header
Step step
string kind      # translation, location, prioritization, destination, observations or all
string text      # May be empty, where there is nothing to add
string model
float64 seconds
bool cached      # The model was not asked anew
string failure   # Why there is no answer; empty if there is one
