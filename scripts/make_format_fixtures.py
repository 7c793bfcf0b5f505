"""Store a small fitted pipeline of each kind, which every later release must load unchanged.

python -m scripts.make_format_fixtures [--overwrite]

Run it once for each storage format, before the first release that writes that format. It needs
the deep extra. All images are simulated.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from embryokit import pipelines
from embryokit._storage import FORMAT_VERSION
from embryokit.base import Segmenter
from embryokit.datasets import make_blastocysts, make_focal_stacks, make_oocytes
from embryokit.deployment import to_onnx
from embryokit.features import KerasEmbeddingFeatures
from embryokit.fusion import KerasUNetFuser
from embryokit.segmentation import KerasUNetSegmenter

FOLDER = Path(__file__).parents[1] / "tests" / "formats" / str(FORMAT_VERSION)
N_STORED = 3


def outputs_of(model, images):
    """What the test compares, by name."""
    if isinstance(model, Segmenter):
        return {"masks": np.stack(model.predict(images))}
    if not is_classifier(model):
        return {"images": np.stack([specimen.image for specimen in model.transform(images)])}
    return {
        "features": np.asarray(model[:-1].transform(images), float),
        "probabilities": model.predict_proba(images),
        "classes": model.classes_.astype(str),
    }


def fitted_models():
    """Each kind's name, its model, and images that it has not seen."""
    bovine, grades = make_blastocysts(30 + N_STORED, size=160, random_state=0)
    human, quality = make_blastocysts(30 + N_STORED, size=160, species="human", random_state=1)
    gardner = np.array(["4AA", "3BB", "3BC"])[np.unique(quality, return_inverse=True)[1]]
    oocytes, viable = make_oocytes(30 + N_STORED, size=160, random_state=2)
    classical = {
        "default": (pipelines.make_grader(), bovine, grades),
        "default-gardner": (pipelines.make_grader(), human, gardner),
        "bovine": (with_short_search(pipelines.make_bovine_pipeline), bovine, grades),
        "gardner": (with_short_search(pipelines.make_gardner_pipeline), human, gardner),
        "oocyte": (pipelines.make_oocyte_pipeline(), oocytes, viable),
    }
    for name, (model, X, y) in classical.items():
        yield name, model.fit(X[N_STORED:], y[N_STORED:]), [s.image for s in X[:N_STORED]]

    X, y, images = bovine[N_STORED:], grades[N_STORED:], [s.image for s in bovine[:N_STORED]]
    segmenter = KerasUNetSegmenter(
        None, filters=4, size=32, epochs=8, learning_rate=0.02, random_state=0
    ).fit(X)
    embedding = KerasEmbeddingFeatures(segmenter, size=32)
    grader = make_pipeline(FrozenEstimator(segmenter), embedding, LogisticRegression()).fit(X, y)
    for name, model in {"segmenter": segmenter, "embedding": grader}.items():
        yield f"keras-{name}", model, images
        yield f"onnx-{name}", to_onnx(model), images

    stacks = make_focal_stacks(4, size=96, n_planes=3, random_state=3)[0]
    fuser = KerasUNetFuser(epochs=1, steps_per_epoch=10, crop_size=32, random_state=0)
    yield "keras-fuser", fuser.fit(stacks[1:]), stacks[:1]


def with_short_search(make):
    model = make(random_state=0)
    short = {"population_size": 4, "n_generations": 2}
    return model.set_params(
        **{key: short[name] for key in model.get_params() if (name := key.split("__")[-1]) in short}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overwrite", action="store_true", help="only before the format's release")
    if not parser.parse_args().overwrite and any(FOLDER.glob("*")):
        raise SystemExit(
            f"{FOLDER} holds fixtures. Once released, they must stay. See --overwrite."
        )
    for name, model, images in list(fitted_models()):
        pipelines.save_model(model, FOLDER / f"{name}.joblib")
        np.savez_compressed(FOLDER / f"{name}.npz", inputs=images, **outputs_of(model, images))
    print(f"{FOLDER}: {sum(file.stat().st_size for file in FOLDER.iterdir()) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
