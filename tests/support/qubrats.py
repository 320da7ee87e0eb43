import numpy as np


def filtered_in_turn(truth, prediction, doubt, brain):
    """The QU-BraTS curves as they are defined: one pass over the volume for each threshold."""
    positives, negatives = truth & prediction & brain, ~truth & ~prediction & brain
    totals, rows = [np.count_nonzero(one) for one in (positives, negatives)], []
    for threshold in np.linspace(0, 100, 41).tolist():
        kept = doubt <= threshold
        size = np.count_nonzero(truth & kept) + np.count_nonzero(prediction & kept)
        dice = 2 * np.count_nonzero(truth & prediction & kept) / size if size else 1
        lost = [
            (total - np.count_nonzero(one & kept)) / (total + 1.19e-7)
            for one, total in zip((positives, negatives), totals, strict=True)
        ]
        rows.append([dice, *lost])
    return np.transpose(rows)
