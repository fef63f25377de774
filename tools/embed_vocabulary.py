"""Rewrites weights/vocabulary.safetensors, after perception/_image_text/vocabulary.yaml changed."""

import numpy as np
from safetensors.numpy import save_file

from vln_copilot_ros.perception._image_text import phrases
from vln_copilot_ros.perception._image_text.regions import MODEL

words = phrases.VOCABULARY
vectors = phrases.Phrases(MODEL).embed(words).astype(np.float16)
save_file(dict(zip(map(phrases.prompt_for, words), vectors, strict=True)), phrases.SHIPPED)
phrases.SHIPPED.chmod(0o644)
