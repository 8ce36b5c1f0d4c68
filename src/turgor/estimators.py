"""The methods for spectra as scikit-learn estimators, for pipelines and searches."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from turgor.core.calibration import Predictions, interpret
from turgor.core.target import Target
from turgor.core.task import Fit, Options, Task
from turgor.methods.registry import find_method
from turgor.model.runtime import Graph
from turgor.spectra.copies import copies_of
from turgor.stats.calibration import calibrate
from turgor.stats.splits import merge_groups

__all__ = [
    "PLSDA",
    "AutoClassifier",
    "AutoRegressor",
    "CNNClassifier",
    "CNNRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "PLSRegressor",
    "SPNetClassifier",
    "SPNetRegressor",
]


class _Estimator(BaseEstimator):
    """`fit` takes `groups`, a plant's name for each row, so that tuning never splits a plant."""

    method: ClassVar[str]

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: Any, target: Target) -> Self:
        check_consistent_length(x, groups)
        names = np.arange(len(x)) if groups is None else np.asarray(groups)
        if pd.isna(names).any():
            raise ValueError("`groups` has missing values. Name each row's plant, or leave those rows out.")
        plants = merge_groups(copies_of(x), names)
        if plants.max() < 1:
            raise ValueError("Tuning needs at least two plants with different spectra, but there is 1 sample or group.")
        seed = self.random_state
        if not isinstance(seed, int):
            seed = check_random_state(seed).randint(2**31)
        method = find_method("spectra", self.method)
        given = self.get_params()
        options = Options(
            method=self.method,
            seed=seed,
            epochs=given.get("epochs"),
            components=given.get("n_components"),
            preprocessing=given.get("preprocessing"),
        )
        fit = method.fit(Task(x, y, plants, target, options))
        self.calibration_ = calibrate(fit.held_out, y, plants, target)
        self.graph_ = Graph(fit.graph().SerializeToString())
        self.details_ = fit.details
        self._set_own_attributes(fit)
        return self

    def _set_own_attributes(self, fit: Fit) -> None:
        """Set any fitted attributes that only this method has."""

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return interpret(self.calibration_, self.graph_.run(x)[0])


class _Classifier(ClassifierMixin, _Estimator):
    """`order` lists the classes from least to most stressed, if they have an order."""

    def __init__(self, *, order: Any = None, random_state: Any = 0) -> None:
        super().__init__(random_state=random_state)
        self.order = order

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("At least two classes are needed, but there is one class.")
        order = list(self.classes_ if self.order is None else self.order)
        unnamed = [name for name in self.classes_ if name not in order]
        if unnamed:
            raise ValueError(f"The classes {unnamed} are not in `order`.")
        # scikit-learn sorts the classes by name, and turgor's methods take them in their order.
        by_rank = np.argsort([order.index(name) for name in self.classes_])
        self.ranks_ = np.argsort(by_rank)
        names = tuple(str(name) for name in self.classes_[by_rank])
        target = Target("y", "classes" if self.order is None else "ordered", names)
        return self._fit(x, self.ranks_[codes], groups, target)

    def predict(self, X: Any) -> np.ndarray:
        ranks = self._predictions(X).predicted
        return self.classes_[np.argsort(self.ranks_)[ranks]]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predictions(X).probabilities[:, self.ranks_]


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True, ensure_min_samples=2)
        return self._fit(x, y.astype(float), groups, Target("y", "value"))

    def predict(self, X: Any) -> np.ndarray:
        return self._predictions(X).predicted


class _NetworkClassifier(_Classifier):
    """By default, `epochs` fits the size of the data."""

    def __init__(self, *, order: Any = None, epochs: int | None = None, random_state: Any = 0) -> None:
        super().__init__(order=order, random_state=random_state)
        self.epochs = epochs


class _NetworkRegressor(_Regressor):
    def __init__(self, *, epochs: int | None = None, random_state: Any = 0) -> None:
        super().__init__(random_state=random_state)
        self.epochs = epochs


class _PLS(_Estimator):
    def _set_own_attributes(self, fit: Fit) -> None:
        # A classifier's rows go in the order of `classes_`. A regressor has only one.
        rows = getattr(self, "ranks_", slice(None))
        margins = fit.arrays["pls/margins"].T[rows]
        self.coef_ = fit.arrays["pls/coefficients"].T[rows]
        self.coef_interval_ = np.array([self.coef_ - margins, self.coef_ + margins])
        self.intercept_ = fit.arrays["pls/intercept"][rows]
        self.n_components_ = fit.details["components"]
        self.vip_ = fit.arrays["pls/vip"]
        self.rmsecv_ = fit.arrays["pls/errors"]


class AutoClassifier(_Classifier):
    """turgor's default: a blend of kernel ridge models."""

    method = "auto"


class AutoRegressor(_Regressor):
    """turgor's default: a blend of kernel ridge models."""

    method = "auto"


class PLSDA(_PLS, _Classifier):
    """PLS discriminant analysis. It is like `PLSRegressor`, with a row of `coef_` for each class."""

    method = "plsda"

    def __init__(
        self, n_components: int | None = None, *, preprocessing: Any = None, order: Any = None, random_state: Any = 0
    ) -> None:
        super().__init__(order=order, random_state=random_state)
        self.n_components = n_components
        self.preprocessing = preprocessing


class PLSRegressor(_PLS, _Regressor):
    """PLS regression that tunes its preprocessing and its components, unless `n_components` is given.

    `coef_` and `intercept_` apply to the spectra as given or, if `details_` names SNV, to their SNV. `coef_interval_`
    has the 95% jackknife limits, and `rmsecv_` the error with 1, 2, ... components.
    """

    method = "plsr"

    def __init__(self, n_components: int | None = None, *, preprocessing: Any = None, random_state: Any = 0) -> None:
        super().__init__(random_state=random_state)
        self.n_components = n_components
        self.preprocessing = preprocessing


class ForestClassifier(_Classifier):
    """The tomato paper's random forest."""

    method = "forest"


class ForestRegressor(_Regressor):
    """The tomato paper's random forest."""

    method = "forest"


class CNNClassifier(_NetworkClassifier):
    """The tomato paper's 1D-CNN. Needs the `deep` extra."""

    method = "cnn"


class CNNRegressor(_NetworkRegressor):
    """The tomato paper's 1D-CNN. Needs the `deep` extra."""

    method = "cnn"


class SPNetClassifier(_NetworkClassifier):
    """1D-SP-Net. Needs the `deep` extra."""

    method = "sp-net"


class SPNetRegressor(_NetworkRegressor):
    """1D-SP-Net. Needs the `deep` extra."""

    method = "sp-net"
