"""Transcribes a spoken instruction with Whisper, on the robot."""

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.language.words import words_of

DEFAULT_MODEL = "openai/whisper-base"
RATE_HZ = 16_000
MAX_SECONDS = 30  # Whisper's window.
_MIN_SECONDS = 0.3
_MIN_PEAK = 0.02  # Whisper makes up words for silence.
_MAX_TOKENS = 96
# It sets the scene, so that unclear words are heard as commands. For noise, Whisper repeats it.
_PROMPT = "Orders for a home robot: go to a room, find a thing."


class Transcriber:
    """Loads the Whisper model of this name or folder, or "default"."""

    def __init__(self, model: str) -> None:
        for module in ("torch", "transformers"):
            require(module, "voice", "voice")
        import transformers

        from vln_copilot_ros.inference import torch_models

        model = DEFAULT_MODEL if model.lower() == "default" else model
        self._device = torch_models.torch_device("auto")
        self._processor = torch_models.pretrained(transformers.WhisperProcessor, model)
        kind = transformers.WhisperForConditionalGeneration
        self._network = torch_models.pretrained_network(kind, model, self._device)

    def transcribe(self, pcm: bytes) -> str:
        """Returns the words in little-endian 16-bit mono audio at `RATE_HZ`.

        Raises:
            InputError: It is too short, too long or silent.
        """
        samples = np.frombuffer(pcm, "<i2", len(pcm) // 2).astype(np.float32) / 2**15
        if not _MIN_SECONDS <= len(samples) / RATE_HZ <= MAX_SECONDS:
            raise InputError(f"hold the button while you speak, for up to {MAX_SECONDS} s")
        words = ""
        if np.abs(samples).max() >= _MIN_PEAK:
            inputs = self._processor(samples, sampling_rate=RATE_HZ, return_tensors="pt")
            features = inputs.input_features.to(self._device)
            prompt = self._processor.get_prompt_ids(_PROMPT, return_tensors="pt").to(self._device)
            tokens = self._network.generate(
                features, prompt_ids=prompt, max_new_tokens=_MAX_TOKENS, do_sample=False
            )
            words = self._processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()
        if not any(map(str.isalpha, words)) or {*words_of(words)} <= {*words_of(_PROMPT)}:
            raise InputError("I heard nothing")
        return words
