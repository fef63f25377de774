"""Training data: episodes, labels, templates, augmentation and cached guidance."""
