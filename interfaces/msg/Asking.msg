# When the policy asks its copilot, and for what: its parameters of the same names.

bool translate
string guidance
float64 threshold
uint32 max_questions
bool send_images
float64 copilot_timeout_s
