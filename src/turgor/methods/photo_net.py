"""HortNet417 and the seven networks that the peach paper compares it with, trained whole."""

from turgor.core.samples import Photos
from turgor.core.task import Fit, Options, Task
from turgor.nets.holdout import stopping_splits
from turgor.nets.photo import fit_split, size_of, start
from turgor.photos.recipe import PhotoRecipe


def recipe(options: Options) -> PhotoRecipe:
    return PhotoRecipe(size_of(options))


def encode(photos: Photos, options: Options) -> Photos:
    # Weights that can't be had are reported now, and not after the other methods of a comparison have run.
    start(options, outputs=1)
    return photos


def fit(task: Task) -> Fit:
    return fit_split(task, stopping_splits(task)[0])
