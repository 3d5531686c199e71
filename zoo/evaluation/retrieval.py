"""Recall from images to texts and back, without ever holding the whole similarity matrix."""

import numpy as np

CUTOFFS = (1, 5, 10)
SCORES_A_BLOCK = 2**24


def _ranks(queries: np.ndarray, candidates: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How many wrong candidates match each query at least as well as its best right one."""
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    size = max(SCORES_A_BLOCK // len(candidates), 1)
    ranks = []
    for start in range(0, len(queries), size):
        scores = queries[start : start + size] @ candidates.T
        first, last = np.searchsorted(pairs[:, 0], [start, start + size])
        rows, columns = pairs[first:last, 0] - start, pairs[first:last, 1]
        best = np.full(len(scores), -np.inf, scores.dtype)
        np.fmax.at(best, rows, scores[rows, columns])
        scores[rows, columns] = -np.inf
        # Ties and NaN count against the query, so that collapsed embeddings cannot score.
        ranks.append(len(candidates) - np.count_nonzero(scores < best[:, None], axis=1))
    return np.concatenate(ranks)


def recalls(images: np.ndarray, texts: np.ndarray, pairs: np.ndarray) -> dict[str, float]:
    """`pairs` lists every true (image, text). A query succeeds if any of its own is in the top."""
    ranks = {
        "image_to_text": _ranks(images, texts, pairs),
        "text_to_image": _ranks(texts, images, pairs[:, ::-1]),
    }
    return {
        f"{direction}_recall@{cutoff}": float(np.mean(found < cutoff))
        for direction, found in ranks.items()
        for cutoff in CUTOFFS
    }
