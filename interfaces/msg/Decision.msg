# The route that the policy chose at one step.
# It is repeated each second until the world reports the arrival.

std_msgs/Header header
Step step
string place    # Where it was made
string[] route  # The places to walk through, without the current one; may be empty on stop
bool stop       # The episode ends at the end of the route
geometry_msgs/Point[] positions  # Of the current place, then of the route
float64[<=1] facing              # If given, the robot ends by turning to this yaw and driving nearer

float64 stop_logit
string[] choices   # The places that could be chosen
float64[] logits   # One for each choice
float64 confidence # From 0 to 1: how good an ending the current place would be
string box         # The object that the policy would name here, if any

float64 confusion       # The entropy of the unaided policy's choice, in bits
Guidance[<=1] guidance  # What the copilot answered, if asked. The logits above follow from it

# Of an object that was asked for. After the route, a robot drives near it, and faces it.
geometry_msgs/Point[<=1] object_position

Contact[] contacts  # To be avoided, though the range sensors do not show them
Contact[] probes    # Those that may have gone, through which a robot creeps
