"""Train a streaming voice-activity GRU on synthetic audio, and freeze one step of it.

Writes checkpoint/, model.pb and test.bin into the working folder. It needs TensorFlow.
"""

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.typing import NDArray

RATE, FRAME, BANDS, UNITS, STEPS = 8000, 128, 32, 16, 24


def clips(rng: np.random.Generator, count: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Log spectra of noise in which a harmonic voice comes and goes, and when it is there."""
    time = np.arange(STEPS * FRAME).reshape(STEPS, FRAME) / RATE
    pitch = rng.uniform(120, 280, (count, 1, 1))
    voice = sum(np.sin(2 * np.pi * k * pitch * time) / k for k in range(1, 9))
    speaks = np.cumsum(rng.random((count, STEPS)) < 0.12, axis=1) % 2 == 1
    noise = rng.standard_normal((count, STEPS, FRAME)) * rng.uniform(0.5, 2, (count, 1, 1))
    spectra = np.abs(np.fft.rfft((voice * speaks[..., None] + noise) * np.hanning(FRAME)))
    return np.log(spectra[..., :BANDS] / 8 + 0.1).astype(np.float32), speaks


def step(spectrum: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    def dense(name: str, units: int, *inputs: tf.Tensor) -> tf.Tensor:
        joined = tf.concat(inputs, 1)
        with tf.variable_scope(name, reuse=tf.AUTO_REUSE):
            weights = tf.get_variable("weights", (joined.shape[1], units))
            return joined @ weights + tf.get_variable("bias", units, initializer=tf.zeros)

    update, reset = tf.split(tf.sigmoid(dense("gates", 2 * UNITS, spectrum, state)), 2, 1)
    candidate = tf.tanh(dense("candidate", UNITS, spectrum, reset * state))
    state = update * state + (1 - update) * candidate
    return state, dense("score", 1, state)


def train(rng: np.random.Generator) -> str:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(0)
        spectra = tf.placeholder(tf.float32, (64, STEPS, BANDS))
        labels = tf.placeholder(tf.float32, (64, STEPS))
        state, logits = tf.zeros((64, UNITS)), []
        for spectrum in tf.unstack(spectra, axis=1):
            state, logit = step(spectrum, state)
            logits.append(logit)
        loss = tf.losses.sigmoid_cross_entropy(labels, tf.concat(logits, 1))
        descend = tf.train.AdamOptimizer(0.02).minimize(loss)
        session.run(tf.global_variables_initializer())
        for _ in range(120):
            session.run(descend, dict(zip((spectra, labels), clips(rng, 64), strict=True)))
        return str(tf.train.Saver(tf.trainable_variables()).save(session, "checkpoint/vad"))


def freeze(checkpoint: str) -> None:
    with tf.Graph().as_default() as graph, tf.Session() as session:
        spectrum = tf.placeholder(tf.float32, (1, BANDS), "spectrum")
        state, logit = step(spectrum, tf.placeholder(tf.float32, (1, UNITS), "state"))
        names = [tf.identity(state, "state_out").op.name, tf.sigmoid(logit, "probability").op.name]
        tf.train.Saver().restore(session, checkpoint)
        frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), names)
        tf.io.write_graph(frozen, ".", "model.pb", as_text=False)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    freeze(train(generator))
    features, truth = clips(generator, 40)
    np.concatenate([features, truth[..., None]], 2).astype(np.float16).tofile("test.bin")
