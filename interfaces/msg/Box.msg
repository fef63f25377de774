# An object that the agent may name.

string id
float64 yaw
float64 elevation
float64 width   # As a fraction of a view's width
float64 height  # As a fraction of a view's height
string caption
