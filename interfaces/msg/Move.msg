# Asks the world to turn on the spot, and then to drive straight.
# It is repeated each second until a MoveResult comes, and is carried out once. It is never recorded.

std_msgs/Header header
Step step          # Moves are numbered apart from looks
float64 turn_rad   # Positive is to the left
float64 forward_m  # Negative is backwards

uint8 DOCK=1    # Drive onto the charger, in place of the above. Without one, nothing moves
uint8 UNDOCK=2  # Leave it
uint8 docking
