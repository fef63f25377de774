# What the robot says when an instruction ends, whether that came as a goal or on the topic.

std_msgs/Header header
string episode
string instruction
string status  # arrived, not_found, answered, asked, declined, stopped or failed
string reply   # One sentence for the person
geometry_msgs/PoseStamped pose  # Where it ended. Its frame_id is empty if that is unknown
string room    # What to call the room there, such as "the kitchen"; empty if unknown
Sighting[] sightings  # What an answer points to, or the places that a question offers
