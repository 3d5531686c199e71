"""The three word models in vectorised NumPy, as the peers of benchmarks/words.py.

They work in float32 and in place, leave every sum over links to BLAS, and take a batch in parts
that stay in the cache. They share no code with zoo.cognitive, and so also check it.
"""

import numpy as np

F = np.float32


def update(a, net, rest, decay, floor, spare):
    """The interactive activation update, without a branch. It overwrites all three arrays.

    Measured from the middle of its range, a unit changes by net * range / 2 - |net| * a.
    """
    middle = (1 + floor) / 2
    np.abs(net, out=spare)
    np.subtract(F(1 - decay), spare, out=spare)
    a -= F(middle)
    a *= spare
    net *= F((1 - floor) / 2)
    a += net
    a += F(decay) * rest + F((1 - decay) * middle)
    np.clip(a, F(floor), F(1), out=a)


def read(shapes, spellings, scores, displays, cycles=40):
    """The last word activations of the interactive activation model, as [displays, words]."""
    words = len(spellings)
    own = np.eye(len(shapes), dtype=F)[spellings].reshape(words, -1)
    # A last input carries the total of the words, so that one product gives all the inhibition.
    up = np.vstack([F(0.11) * own.T - F(0.04), np.full((1, words), -0.21, F)])
    down = np.hstack([F(0.3) * own, np.ones((words, 1), F)])
    active = np.abs(displays).sum(axis=2, keepdims=True)
    agreeing = (active + displays @ shapes.T) / 2
    evidence = (F(0.005) * agreeing - F(0.15) * (active - agreeing)).reshape(len(displays), -1)
    rest = F(0.05) * scores
    letters, a = np.zeros_like(evidence), np.tile(rest, (len(displays), 1))
    sent, net, spare = np.empty_like(a), np.empty_like(a), np.empty_like(letters)
    for _ in range(cycles):
        np.maximum(a, 0, out=sent)
        fed_back = sent @ down
        np.matmul(np.hstack([np.maximum(letters, 0), fed_back[:, -1:]]), up, out=net)
        sent *= F(0.21)
        net += sent
        update(a, net, rest, 0.07, -0.2, sent)
        update(letters, evidence + fed_back[:, :-1], F(0), 0.07, -0.2, spare)
    return a


def listen(features, spellings, speech, cycles=90):
    """The last word activations of TRACE, as [inputs, words, slices]."""
    (words, longest), phonemes = spellings.shape, len(features)
    inputs, dimensions, values, times = speech.shape
    slices = times // 3
    u = np.arange(slices)
    inner = (u < slices - 1).astype(F)
    window = ((1 - np.abs(np.arange(times)[:, None] - 3 * u) / 6).clip(0) * 36 / 146).astype(F)
    offset = np.abs(u - u[:, None] - 2 * np.arange(longest)[:, None, None])
    link = (((offset == 0) + 0.75 * (offset == 1)) / 2.625).astype(F)
    link_up, link_down = F(0.1) * link.transpose(0, 2, 1) * inner, F(0.03) * link * inner
    pairs = (np.eye(slices, slices - 1) + np.eye(slices, slices - 1, -1)).astype(F)
    overlap, own_cells = F(0.04) * pairs @ pairs.T, F(0.04) * pairs.sum(axis=1) * inner
    end = u + 2 * np.arange(1, longest + 1)[:, None]
    end[end > slices] = slices - 1
    covers = ((u[:, None] <= u) & (u < end[..., None])).astype(F)
    lengths = (spellings >= 0).sum(axis=1) - 1
    by_length = np.eye(longest, dtype=F)[lengths]
    sounds = np.eye(phonemes + 1, phonemes, dtype=F)[spellings].reshape(words, -1)
    up = np.hstack([sounds, -F(0.03) * by_length])
    word_cells = F(0.03) * covers.sum(axis=2)[lengths][:, None]
    patterns = F(0.02) * features.reshape(phonemes, -1)

    speech = np.moveaxis(speech, 0, 2)
    f = np.full(speech.shape, -0.1, F)
    p = np.full((phonemes, inputs, slices), -0.1, F)
    w = np.full((words, inputs, slices), -0.01, F)
    f_sent, f_net, w_sent, w_net = map(np.zeros_like, (f, f, w, w))
    offered = np.empty((longest * (phonemes + 1), inputs * slices), F)
    f_net[..., 0] = speech[..., 0]
    update(f, f_net, F(-0.1), 0.01, -0.3, f_sent)
    for cycle in range(1, cycles + 1):
        np.maximum(f, 0, out=f_sent)
        np.maximum(w, 0, out=w_sent)
        p_sent = np.maximum(p, 0)
        matches = patterns @ f_sent.reshape(dimensions * values, -1)
        p_net = (matches.reshape(-1, times) @ window).reshape(p.shape)
        support = (sounds.T @ w_sent.reshape(words, -1)).reshape(longest, -1, slices)
        p_net += (support @ link_down).sum(axis=0).reshape(p.shape)
        p_net += own_cells * p_sent - p_sent.sum(axis=0) @ overlap

        w_sent *= w_sent
        squares = (by_length.T @ w_sent.reshape(words, -1)).reshape(longest, inputs, slices)
        crowding = np.minimum((squares @ covers).sum(axis=0), 3)
        sounding, crowded = offered[:-longest], offered[-longest:]
        np.matmul(p_sent.reshape(-1, slices), link_up, out=sounding.reshape(longest, -1, slices))
        np.matmul(crowding, covers.transpose(0, 2, 1), out=crowded.reshape(longest, -1, slices))
        np.matmul(up, offered, out=w_net.reshape(words, -1))
        w_sent *= word_cells
        w_net += w_sent

        np.subtract(f_sent, f_sent.sum(axis=1, keepdims=True), out=f_net)
        f_net *= F(0.04)
        if cycle < times:
            f_net[..., cycle] += speech[..., cycle]
        update(f, f_net, F(-0.1), 0.01, -0.3, f_sent)
        update(p, p_net, F(-0.1), 0.03, -0.3, p_sent)
        update(w, w_net, F(-0.01), 0.05, -0.3, w_sent)
    return w.transpose(1, 0, 2)


def name(rng, meanings, sounds, slots, categories, trials, semantic=0.04, phonological=0.04):
    """Counts of the six kinds of response in Dell's model, for one neighbourhood."""
    features, words = meanings.shape
    weights = np.vstack([F(semantic) * meanings, F(phonological) * sounds])
    a = np.zeros((words + len(weights), trials), F)
    sent, spare = np.empty_like(a), np.empty_like(a)
    a[words : words + features] = 10 * meanings[:, :1]
    for step in range(16):
        if step == 8:
            a[a[:words].argmax(axis=0), np.arange(trials)] += 100
        np.maximum(a, 0, out=sent)
        np.matmul(weights.T, sent[words:], out=spare[:words])
        np.matmul(weights, sent[:words], out=spare[words:])
        a *= F(0.4)
        a += spare
        np.maximum(a, 0, out=sent)
        sent *= sent
        sent += F((0.01 / 0.16) ** 2)
        np.sqrt(sent, out=sent)
        rng.standard_normal(dtype=F, out=spare)
        spare *= F(0.16)
        spare *= sent
        a += spare
    phonemes = a[words + features :]
    said = [np.flatnonzero(slot)[phonemes[slot].argmax(axis=0)] for slot in slots]
    matches = sounds[np.array(said)].all(axis=0)
    kinds = np.where(matches.any(axis=1), categories[matches.argmax(axis=1)], 5)
    return np.bincount(kinds, minlength=6)
