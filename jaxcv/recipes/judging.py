"""Making a judge of samples from the training data alone."""

import dataclasses
import threading

import jax
import numpy as np

from jaxcv import progress
from jaxcv.data import ArrayImages, Dataset, Points, Preparation, Resize
from jaxcv.data.splits import pooled
from jaxcv.recipes.cnns import FastCNN
from jaxcv.training.judges import DEVIATIONS, Judge

OWN_FEATURES = "classifier"
CLUSTERS = 10
MOST_REMEMBERED = 32
# The centre of a class that has no training points.
OUT_OF_REACH = 1e30

_remembered: dict[tuple[str, Preparation], Judge] = {}
_one_at_a_time = threading.Lock()


def judge_for(train: Dataset, preparation: Preparation, features: str = OWN_FEATURES) -> Judge:
    """The same judge for the same data, so that all of a study's scores compare."""
    key = train.fingerprint(), preparation
    with _one_at_a_time:
        if key not in _remembered:
            if len(_remembered) == MOST_REMEMBERED:
                del _remembered[next(iter(_remembered))]
            make = _mixture if isinstance(train.images, Points) else _classifier
            _remembered[key] = make(train, preparation)
        judge = _remembered[key]
    if features == OWN_FEATURES or isinstance(train.images, Points):
        return judge
    return dataclasses.replace(judge, name=f"{features}, and by {judge.name}", features=features)


def _mixture(train: Dataset, preparation: Preparation) -> Judge:
    points = train.inputs(preparation).astype(float)
    centres = np.full((len(train.classes), points.shape[1]), OUT_OF_REACH)
    for label in np.unique(train.labels):
        centres[label] = points[train.labels == label].mean(0)
    deviation = np.atleast_1d((points - centres[train.labels]).std())
    name = f"the nearest centre within {DEVIATIONS} deviations"
    return Judge(name, train.classes, {"centres": centres, "deviation": deviation})


def _classifier(train: Dataset, preparation: Preparation) -> Judge:
    progress.note("Training a classifier to judge the samples.")
    shown = ArrayImages(train.images.prepared(preparation), train.images.names)
    data, taught = pooled(dataclasses.replace(train, images=shown)), "classes"
    if len(np.unique(train.labels)) < 2:
        data, taught = _clustered(data), "pixel clusters"
    recipe = FastCNN(validation=0, augment="none").suited_to(data)
    model = recipe.learner().fit(data, 0)
    shape = np.array(dataclasses.astuple(model.preparation))
    arrays = {"variables": jax.device_get(model.state.variables), "shape": shape}
    return Judge(f"a fast-cnn trained on the data's {taught}", data.classes, arrays)


def _clustered(data: Dataset) -> Dataset:
    """Unlabelled images get the clusters that k-means finds in their thumbnails."""
    from sklearn.cluster import KMeans

    thumbnails = data.inputs(Resize(8, 8, 3)).reshape(len(data), -1).astype(np.float32)
    count = min(CLUSTERS, len(np.unique(thumbnails[:1000], axis=0)))
    labels = KMeans(count, random_state=0).fit_predict(thumbnails)
    names = tuple(f"cluster {number + 1}" for number in range(max(count, 2)))
    return dataclasses.replace(data, classes=names, labels=labels.astype(np.int32))
