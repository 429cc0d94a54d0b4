"""A spoken call: WAV in, Whisper with word probabilities, the manager, speech out.

    pip install torch transformers piper-tts soundfile
    python examples/spoken.py first.wav second.wav     # one file for each of your turns
    python examples/spoken.py                          # synthetic speech, without and with noise

The answers are written to spoken/. Both speech models come from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from dihana_dm import DialogManager
from dihana_dm.railway import Timetable

SAMPLE_RATE = 16_000
VOICES = {
    "caller": "en/en_GB/cori/high/en_GB-cori-high",
    "manager": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
}
REQUEST = "How much is a ticket from Barcelona to Madrid?"


class Whisper:
    """A speech recogniser for the Whisper model `name`."""

    def __init__(self, name):
        from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

        logging.set_verbosity_error()
        self.processor = WhisperProcessor.from_pretrained(name, language="en", task="transcribe")
        self.model = WhisperForConditionalGeneration.from_pretrained(name).requires_grad_(False)

    def __call__(self, samples):
        """Return the words in the audio `samples`, each with its probability."""
        tokenizer = self.processor.tokenizer
        audio = self.processor(
            samples, sampling_rate=SAMPLE_RATE, return_tensors="pt"
        ).input_features
        encoded = self.model.get_encoder()(audio)
        ids = self.model.generate(
            encoder_outputs=encoded, language="en", task="transcribe", max_length=60
        )[0]
        tokens = [token for token in ids.tolist() if token not in tokenizer.all_special_ids]
        # A second pass gives each token's probability after the tokens before it.
        prefix = tokenizer.prefix_tokens
        output = self.model(encoder_outputs=encoded, decoder_input_ids=ids.new([prefix + tokens]))
        probabilities = output.logits[0, len(prefix) - 1 :].softmax(-1)
        return join_pieces(map(self.score_token, tokens, probabilities, strict=False))

    def score_token(self, token, probabilities):
        """Return the text of `token` and its probability, summed over case and space variants."""
        decode, top_tokens = self.processor.tokenizer.decode, probabilities.topk(20)
        piece = decode(token)
        candidates = zip(map(decode, top_tokens.indices), top_tokens.values.tolist(), strict=True)
        variant_probabilities = (
            probability
            for candidate, probability in candidates
            if candidate.strip().lower() == piece.strip().lower()
        )
        return piece, min(sum(variant_probabilities), 1.0)


def join_pieces(pieces):
    """Join (text, probability) `pieces` into words. Punctuation has no probability."""
    words = []
    for piece, probability in pieces:
        if piece.startswith(" ") or not words:
            words.append(["", 1.0])
        words[-1][0] += piece.strip()
        if any(map(str.isalnum, piece)):
            words[-1][1] *= probability
    return words


class Piper:
    """A speech synthesiser for the Piper voice `name`."""

    def __init__(self, name):
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice

        files = (
            hf_hub_download("rhasspy/piper-voices", name + suffix)
            for suffix in (".onnx", ".onnx.json")
        )
        self.voice = PiperVoice.load(*files)

    def __call__(self, text):
        from piper import SynthesisConfig

        deterministic_config = SynthesisConfig(
            noise_scale=0, noise_w_scale=0
        )  # the same audio on every run
        chunks = [
            chunk.audio_float_array for chunk in self.voice.synthesize(text, deterministic_config)
        ]
        return resample_poly(np.concatenate(chunks), SAMPLE_RATE, self.voice.config.sample_rate)


def read_wav(path):
    """Return the audio file `path` as mono samples at `SAMPLE_RATE`."""
    import soundfile

    samples, rate = soundfile.read(path, always_2d=True)
    return resample_poly(samples.mean(axis=1), SAMPLE_RATE, rate)


def write_wav(path, samples):
    """Write `samples` to `path`, scaled down if they would clip."""
    import soundfile

    soundfile.write(path, samples / max(1, np.abs(samples).max()), SAMPLE_RATE)


def add_noise(samples, snr_decibels, seed=0):
    """Return `samples` plus white noise at the signal-to-noise ratio `snr_decibels`."""
    noise_amplitude = np.sqrt(np.mean(samples**2)) / 10 ** (snr_decibels / 20)
    return samples + np.random.default_rng(seed).normal(0, noise_amplitude, len(samples))


def trust_what_is_sure(moment, answer):
    """A rule that rejects a confirmation-only `answer` if `moment` has no unsure field."""
    only_confirms = all(act.kind == "Confirmation" for act in answer.acts)
    return False if only_confirms and not moment.unsure else None


def converse(call, recordings, recognise):
    """Recognise each of `recordings`, and yield the decisions of `call` until it ends."""
    for samples in recordings:
        words = recognise(samples)
        decision = call.hear({"words": words})
        print("caller: ", " ".join(f"{word}({probability:.2f})" for word, probability in words))
        print("manager:", decision.text)
        yield decision
        if decision.done:
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="*", type=Path, metavar="WAV")
    parser.add_argument("--output", type=Path, default=Path("spoken"), metavar="DIRECTORY")
    parser.add_argument("--whisper", default="openai/whisper-base", metavar="MODEL")
    parser.add_argument("--noise", type=float, default=5, metavar="DB", help="signal to noise")
    options = parser.parse_args()
    for path in options.recordings:
        if not path.is_file():
            parser.error(f"{path}: no such file")
    options.output.mkdir(parents=True, exist_ok=True)

    calls = {"call": options.recordings}
    if not options.recordings:
        request = Piper(VOICES["caller"])(REQUEST)
        calls = {name: [options.output / f"{name}-request.wav"] for name in ("clean", "noisy")}
        write_wav(*calls["clean"], request)
        write_wav(*calls["noisy"], add_noise(request, options.noise))

    manager = DialogManager(
        "dihana", language="en", rules=[trust_what_is_sure], backend=Timetable()
    ).fit("synthetic-dihana")
    recognise, synthesize = Whisper(options.whisper), Piper(VOICES["manager"])
    for name, paths in calls.items():
        print(f"-- {name}")
        for turn_index, decision in enumerate(
            converse(manager.start(), map(read_wav, paths), recognise)
        ):
            write_wav(
                options.output / f"{name}-answer-{turn_index + 1}.wav", synthesize(decision.text)
            )


if __name__ == "__main__":
    main()
