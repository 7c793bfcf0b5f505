"""Compare BlastocystFeatures with the variables that Rocha et al. published."""

import pandas as pd
from sklearn.pipeline import make_pipeline

from embryokit.features import BlastocystFeatures
from embryokit.preprocessing import ImageStandardizer
from embryokit.segmentation import HoughWatershedSegmenter

from ._data import data_folder

# Variables 1-8, 19-21, 23-27 and 29-31, counted from 1.
TEXTURE_AND_INTENSITY = [*range(8), 18, 19, 20, *range(22, 27), 28, 29, 30]
STAGES = {
    "paper": make_pipeline(
        ImageStandardizer(size=640, aspect=4 / 3, floor=10),
        HoughWatershedSegmenter(icm="largest_basin"),
    ),
    "default": make_pipeline(ImageStandardizer(), HoughWatershedSegmenter()),
}


def measure(stages, names):
    specimens = stages.fit_transform([data_folder() / "bovine/images" / name for name in names])
    extractor = BlastocystFeatures().set_output(transform="pandas")
    return extractor.transform(pd.Series(specimens, index=names))


def main():
    published = pd.read_csv(data_folder() / "bovine/published_variables.csv", index_col="image")
    columns = {}
    for title, stages in STAGES.items():
        found = measure(stages, published.index)
        columns[f"r, {title}"] = found.loc[:, found.std() > 0].corrwith(published)
        # Zeros have no relative error.
        errors = (found - published).abs() / published[published > 0]
        columns[f"median error %, {title}"] = 100 * errors.median()
    table = pd.DataFrame(columns).loc[published.columns]
    print(table.round(3).to_string())
    for title in STAGES:
        r = table[f"r, {title}"].iloc[TEXTURE_AND_INTENSITY]
        print(
            f"{title}: {(r >= 0.9).sum()} of {len(r)} reach 0.9; lowest {r.min():.3f}, {r.idxmin()}"
        )

    radii = pd.read_csv(data_folder() / "bovine/labels.csv", index_col="image")["radius_er"]
    radii = radii.drop(published.index)[::2]
    errors = (measure(STAGES["paper"], radii.index)["radius_er"] - radii).abs()
    print(
        f"radius_er on {len(radii)} other images: within 3 px for {(errors <= 3).mean():.0%}, "
        f"within 10 px for {(errors <= 10).mean():.0%}"
    )


if __name__ == "__main__":
    main()
