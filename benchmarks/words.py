"""Times the word models against vectorised NumPy, in turns, and TRACE on growing lexicons.

    python benchmarks/words.py                       # everything, with the built-in English
    python benchmarks/words.py reading trace --files DIR

DIR holds the original ia_words.csv, ia_font.csv, trace_slex.csv and trace_features.csv. NumPy is
given the part size that suits it best. The two sides' results are compared before any timing.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import words_numpy

from zoo.cognitive import dell, interactive_activation, trace
from zoo.data import lexicons


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - started


def compare(label, ours, theirs, sizes, tolerance, rounds) -> None:
    first = seconds(ours)
    size = min(sizes, key=lambda size: seconds(lambda: theirs(size)))
    np.testing.assert_allclose(ours(), theirs(size), atol=tolerance)
    times = [(seconds(ours), seconds(lambda: theirs(size))) for _ in range(rounds)]
    zoo, peer = map(statistics.median, zip(*times, strict=True))
    print(
        f"{label}: zoo {zoo * 1e3:.0f} ms (first call {first:.1f} s), NumPy {peer * 1e3:.0f} ms "
        f"in parts of {size}: {peer / zoo:.1f}x",
        flush=True,
    )


def in_parts(fun, inputs):
    return lambda size: np.concatenate(
        [fun(inputs[i : i + size]) for i in range(0, len(inputs), size)]
    )


def reading(files: Path | None, rounds: int) -> None:
    paths = [files / "ia_words.csv", files / "ia_font.csv"] if files else []
    lexicon = lexicons.written(*paths, size=1179)
    font, network = lexicon.font, interactive_activation.network(lexicon)
    displays = np.stack([font.display(word) for word in lexicon.words])
    spellings = np.array([[font.letters.index(each) for each in word] for word in lexicon.words])
    compare(
        f"{len(displays):,} words through interactive activation, 40 cycles",
        lambda: interactive_activation.run(network, displays, history=False).words,
        in_parts(lambda x: words_numpy.read(font.shapes, spellings, lexicon.scores, x), displays),
        (64, 128, 400, len(displays)),
        1e-3,
        rounds,
    )


def listening(files: Path | None, rounds: int) -> None:
    paths = [files / "trace_slex.csv", files / "trace_features.csv"] if files else []
    lexicon = lexicons.spoken(*paths, size=212)
    network, spellings = trace.network(lexicon), lexicon.indices()
    speech = trace.speech(lexicon.inventory, lexicon.forms[:212])
    compare(
        f"{len(speech)} words through TRACE, 90 cycles",
        lambda: trace.run(network, speech, history=False).words,
        in_parts(lambda x: words_numpy.listen(lexicon.inventory.features, spellings, x), speech),
        (16, 53, 212),
        1e-3,
        rounds,
    )


def naming(files: Path | None, rounds: int) -> None:
    network, rng = dell.network(), np.random.Generator(np.random.SFC64(0))
    meanings, sounds, slots, present, categories = map(np.asarray, network)

    def theirs(size: int) -> np.ndarray:
        counts = 0
        for words, trials in zip(present, (80_000, 20_000), strict=True):
            features, phonemes = meanings[:, words].any(axis=1), sounds[:, words].any(axis=1)
            own = meanings[features][:, words], sounds[phonemes][:, words], slots[:, phonemes]
            for _ in range(trials // size):
                counts += words_numpy.name(rng, *own, categories[words], size)
        return counts / 100_000

    key = jax.random.key(0)
    label = "100,000 naming trials"
    compare(label, lambda: dell.proportions(key, network), theirs, (1000, 4000), 0.003, rounds)


def scaling(files: Path | None, rounds: int) -> None:
    for size in (2_500, 5_000, 10_000, 20_000):
        lexicon = lexicons.spoken(size=size)
        network, speech = trace.network(lexicon), trace.speech(lexicon.inventory, ["bikR"])[0]
        times = [seconds(lambda: trace.run(network, speech)) for _ in range(rounds + 1)]  # noqa: B023
        taken = statistics.median(times[1:])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"TRACE with {len(lexicon.words):,} words, one input, every unit recorded: "
            f"{taken * 1e3:.0f} ms, {taken / size * 1e6:.1f} us a word; peak so far {peak} MiB",
            flush=True,
        )


def main() -> None:
    rows = {"reading": reading, "trace": listening, "naming": naming, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(rows))
    parser.add_argument("--files", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    for row in args.rows or rows:
        rows[row](args.files, args.rounds)


if __name__ == "__main__":
    main()
