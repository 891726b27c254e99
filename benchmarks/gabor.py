"""The peer of `segment_textures`: Gabor magnitudes, smoothed and clustered by K-means."""

import numpy as np
from scipy import fft
from sklearn.cluster import KMeans

FREQUENCIES = (0.05, 0.1, 0.2, 0.4)  # cycles per pixel
ANGLES = np.arange(4) * np.pi / 4
SMOOTHING = 16  # pixels
MARGIN = 32  # mirrored, so that the transforms do not wrap around


def gabor_kmeans(image: np.ndarray, n_textures: int, threads: int = 1) -> np.ndarray:
    """Return labels 1..n_textures. All filters are products of single-precision transforms."""
    grey = np.atleast_3d(image).mean(axis=2, dtype=np.float32)
    height, width = grey.shape
    pads = [(MARGIN, fft.next_fast_len(n + 2 * MARGIN) - n - MARGIN) for n in grey.shape]
    padded = np.pad(grey - grey.mean(), pads, "symmetric")
    v, u = (fft.fftfreq(n).astype(np.float32) for n in padded.shape)

    def bell(sigma: float, v0: float = 0.0, u0: float = 0.0) -> np.ndarray:
        factor = -2 * (np.pi * sigma) ** 2
        along = [np.exp(np.maximum(factor * gap**2, -30)) for gap in (v - v0, u - u0)]
        return np.outer(*along).astype(np.float32)

    features = []
    with fft.set_workers(threads):
        spectrum, smoothing = fft.fft2(padded), bell(SMOOTHING)[:, : len(u) // 2 + 1]
        for frequency in FREQUENCIES:
            for v0, u0 in zip(frequency * np.sin(ANGLES), frequency * np.cos(ANGLES), strict=True):
                band = bell(0.56 / frequency, float(v0), float(u0))  # one octave wide
                magnitude = np.abs(fft.ifft2(spectrum * band))
                smooth = fft.irfft2(fft.rfft2(magnitude) * smoothing, padded.shape)
                smooth = smooth[MARGIN : MARGIN + height, MARGIN : MARGIN + width]
                features.append((smooth - smooth.mean()) / (smooth.std() + 1e-12))
    table = np.stack(features, axis=2)
    model = KMeans(n_textures, n_init=10, random_state=0)
    model.fit(table[::4, ::4].reshape(-1, len(features)))
    return model.predict(table.reshape(-1, len(features))).reshape(height, width) + 1
