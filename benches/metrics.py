"""Checks `forelook eval` against scikit-learn, and exits with 1 if they differ.

    metrics.py FORELOOK DATA MODEL [CONFIG]

PyTorch runs MODEL, which must have TRS, on the exported test clips, and scikit-learn scores that.
Its figures are set beside `eval --predictions` of those same scores and `eval --model`. CONFIG is
the recipe that split the data. Needs torch, numpy, safetensors and scikit-learn.
"""

import csv
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from command import ask
from peer import Clips, Peer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, top_k_accuracy_score

BATCH_SIZE = 256
# In points, or hundredths of AUROC. Rounding may order two nearly equal reliabilities either way.
TOLERANCE = 1e-3


def predict(peer: Peer, clips: Clips) -> tuple[Any, Any]:
    """Each pair's probability as [clips, verbs, nouns], and each frame's suppression."""
    batches = zip(clips.frames.split(BATCH_SIZE), clips.padded.split(BATCH_SIZE), strict=True)
    outputs = zip(*(peer.forward(*batch) for batch in batches), strict=True)
    verbs, nouns, doubt = (torch.cat(part) for part in outputs)
    scores = verbs[:, :, None] + nouns[:, None] + peer.facts["lambda"] * peer.graph
    return scores.double().flatten(1).softmax(1).view_as(scores).numpy(), doubt.sigmoid().numpy()


def accuracy(truth: Any, scores: Any) -> dict[str, float]:
    labels = np.arange(scores.shape[1])
    # A miss is given to a class that no clip has, which scikit-learn warns of.
    warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
    in_top5 = (np.argsort(-scores)[:, :5] == truth[:, None]).any(1)
    return {
        "top1": top_k_accuracy_score(truth, scores, k=1, labels=labels),
        "top5": top_k_accuracy_score(truth, scores, k=5, labels=labels),
        "mean_top5_recall": balanced_accuracy_score(truth, np.where(in_top5, truth, -1)),
    }


def figures(peer: Peer, clips: Clips, p: Any) -> dict[tuple[str, str], float]:
    verb, noun = (peer.classes(clips, part).numpy() for part in ("verb", "noun"))
    if min(verb.min(), noun.min()) < 0:
        sys.exit("A test label is new to the model, and scikit-learn cannot score that.")
    parts = {
        "action": (verb * p.shape[2] + noun, p.reshape(len(p), -1)),
        "verb": (verb, p.sum(2)),
        "noun": (noun, p.sum(1)),
    }
    return {
        (part, name): 100 * share
        for part, (truth, scores) in parts.items()
        for name, share in accuracy(truth, scores).items()
    }


def write_predictions(path: Path, peer: Peer, clips: Clips, condition: str, p: Any) -> None:
    pairs = [(verb, noun) for verb in peer.facts["verbs"] for noun in peer.facts["nouns"]]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "condition", "verb", "noun", "p"])
        for row, own in zip(clips.rows, p.reshape(len(p), -1).tolist(), strict=True):
            for pair, chance in zip(pairs, own, strict=True):
                writer.writerow([row["id"], condition, *pair, chance])


def gap(expected: dict[tuple[str, str], float], found: Any) -> float:
    parts = {"action": found, "verb": found["verb"], "noun": found["noun"]}
    return float(max(abs(parts[part][name] - it) for (part, name), it in expected.items()))


def main(forelook: str, data: str, model: str, config: str = "paper") -> int:
    torch.set_grad_enabled(False)
    peer, recipe = Peer(Path(model)), ["--data", data, "--config", config]
    ours = ask(forelook, "eval", "--data", data, "--model", model)["conditions"]
    gaps = {}
    with tempfile.TemporaryDirectory() as name:
        export, predictions = Path(name) / "clips", Path(name) / "predictions.csv"
        conditions = ask(forelook, "export", *recipe, "--out", export)["conditions"]
        clean = Clips.read(export)
        clean_p, clean_doubt = predict(peer, clean)
        write_predictions(predictions, peer, clean, "clean", clean_p)
        same = ask(forelook, "eval", *recipe, "--predictions", predictions, "--clean-only")
        gaps["the same scores"] = gap(figures(peer, clean, clean_p), same["conditions"]["clean"])

        for condition in conditions:
            clips = Clips.read(export, condition)
            p, doubt = predict(peer, clips)
            gaps[condition] = gap(figures(peer, clips, p), ours[condition])
            if condition != "clean":
                changed = doubt[(clips.frames != clean.frames).any(-1).numpy()]
                scores = np.concatenate([changed, clean_doubt[~clean.padded.numpy()]])
                auroc = roc_auc_score(np.arange(len(scores)) < len(changed), scores)
                gaps[f"{condition} AUROC"] = 100 * abs(auroc - ours[condition]["trs_auroc"])
    for title, points in gaps.items():
        print(f"{title}: at most {points:.1e} points apart")
    return int(max(gaps.values()) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
