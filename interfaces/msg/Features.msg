# Image features, row by row: one row for each view and for each box.

string encoder  # Empty where there are no features
uint32 view_width
float32[] views
uint32 box_width
float32[] boxes
