"""`forest`: the tomato paper's random forest, with R's defaults and balanced classes."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from turgor.core.task import Fit, Task
from turgor.model.builder import ML, GraphBuilder
from turgor.model.onnx_messages import ModelProto
from turgor.stats.splits import folds

TREES = 500
# Calibration needs held-out scores, not the last digit of them.
_TREES_PER_FOLD = 100
_MAX_LEAVES = 512


def fit(task: Task) -> Fit:
    x = np.asarray(task.x, dtype=np.float32)
    held_out = np.empty((len(task), task.target.width))
    for train, test in folds(task.y, task.plants, task.options.seed):
        held_out[test] = _scores(_fit_forest(task[train], _TREES_PER_FOLD), x[test])
    forest = _fit_forest(task, TREES)
    return Fit(
        scores=lambda new: _scores(forest, new),
        graph=lambda: _graph(forest),
        held_out=held_out,
        details={"trees": TREES},
    )


def _fit_forest(task: Task, trees: int) -> RandomForestRegressor:
    """Squared error on 0/1 columns is the Gini index, so one kind of tree serves every target."""
    is_value = task.target.is_value
    forest = RandomForestRegressor(
        trees,
        max_features=1 / 3 if is_value else "sqrt",
        min_samples_split=6 if is_value else 2,
        max_leaf_nodes=_MAX_LEAVES,
        random_state=task.options.seed,
        n_jobs=-1,
    )
    forest.fit(task.x, task.y if is_value else task.columns(), sample_weight=task.weights())
    # Threads would add up the trees in any order, and so round differently on each run.
    return forest.set_params(n_jobs=1)


def _scores(forest: RandomForestRegressor, x: np.ndarray) -> np.ndarray:
    return forest.predict(x).reshape(len(x), -1)


def _graph(forest: RandomForestRegressor) -> ModelProto:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    tree_of = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])
    node = np.concatenate([np.arange(tree.node_count) for tree in trees])
    left = np.concatenate([tree.children_left for tree in trees])
    right = np.concatenate([tree.children_right for tree in trees])
    band = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    value = np.concatenate([tree.value for tree in trees])
    is_leaf = left < 0
    # ONNX lists one entry for each leaf and output column.
    leaf, column = np.nonzero(np.tile(is_leaf[:, None], value.shape[1]))
    # Rounded down to float32, a threshold splits float32 inputs exactly as before.
    rounded = threshold.astype(np.float32)
    rounded = np.where(rounded > threshold, np.nextafter(rounded, -np.inf), rounded)
    builder = GraphBuilder.for_spectra(forest.n_features_in_)
    votes = builder.op(
        "TreeEnsembleRegressor",
        "input",
        domain=ML,
        aggregate_function="AVERAGE",
        n_targets=value.shape[1],
        nodes_treeids=tree_of.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=band.clip(0).tolist(),
        nodes_values=rounded.tolist(),
        nodes_truenodeids=left.clip(0).tolist(),
        nodes_falsenodeids=right.clip(0).tolist(),
        target_treeids=tree_of[leaf].tolist(),
        target_nodeids=node[leaf].tolist(),
        target_ids=column.tolist(),
        target_weights=value[leaf, column, 0].tolist(),
    )
    return builder.model(scores=builder.floats(votes))
