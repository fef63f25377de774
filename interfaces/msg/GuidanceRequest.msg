# A question for the copilot. It is repeated each second until it is answered.

std_msgs/Header header
Step step           # Number 0 for a translation, which comes before the first step
string kind         # translation, or a value of the policy's `guidance` parameter
float64 timeout_s   # After this long the policy goes on unaided

string instruction
string place        # A caption of where the robot stands
Candidate[] candidates
string[] trajectory # Captions of the last places passed, oldest first
