# The views' image embeddings, against which any words can be matched.

string encoder  # Names the image-text model. Empty where there are no embeddings
uint32 regions  # For each view. Region 0 is the whole view, and the encoder defines the others
uint32 width
int8[] vectors  # View by view, and region by region. Only a vector's direction counts
