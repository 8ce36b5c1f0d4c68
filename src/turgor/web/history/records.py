"""What the history keeps of a model and of a reading."""

from dataclasses import dataclass, field, replace

from turgor.core.modality import Kind
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.threshold import Threshold
from turgor.model.reference.reference import Reference


@dataclass(frozen=True)
class BeforeAfter:
    """A model that was learnt from the user's labels, against the one that was in use, on held-out plants."""

    samples: int
    plants: int
    metric: str
    """`accuracy` for classes, and `rmse` for a value."""
    before: float
    after: float
    against: str | None = None
    """The id of the model that `before` is of. None in older histories, where that is the one it was learnt from."""


@dataclass(frozen=True)
class StoredModel:
    id: str
    name: str
    kind: Kind
    scope: str
    policy: Policy
    bands: tuple[str, ...]
    family: str
    """The id of the first of the models that follow one another, and so share their line and their labels."""
    data_sha256: str | None = None
    ready_made: str | None = None
    """Its name among the ready-made models, if it is one."""
    learnt_from: str | None = None
    comparison: BeforeAfter | None = None
    replaced_by: str | None = None
    """The model that was learnt from this one and is used in its place."""
    other_line: Threshold | None = None
    """The line in g/m² while marked plants make it a percentage, and the reverse."""

    def with_threshold(self, threshold: Threshold | None) -> "StoredModel":
        """A line in g/m² means nothing beside a reference, nor one in percent without: either is dropped."""
        if threshold and threshold.percent != self.policy.gives_percent:
            threshold = None
        return replace(self, policy=replace(self.policy, threshold=threshold))

    def with_reference(self, reference: Reference | None) -> "StoredModel":
        """Where that changes the line's unit, the line is put by, and any that was put by holds again."""
        changed = replace(self, policy=replace(self.policy, reference=reference))
        if changed.policy.gives_percent == self.policy.gives_percent:
            return changed
        return replace(changed, other_line=self.policy.threshold).with_threshold(self.other_line)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One photo or spectrum that was sent to the page."""

    id: int
    model: str
    plant: str
    taken: str
    day: str
    """The date of `taken`, or else a table's own day: a day number, a date that hadn't come yet, or `undated`."""
    name: str
    status: str
    reason: str
    label: str | None = None
    """What the user measured."""
    watered: bool = False
    """Whether this reading is marked as well watered. Its plant may have a mark of its own."""


@dataclass(frozen=True, kw_only=True)
class StoredReading(Reading):
    """With all that decisions are made from."""

    scores: list[float]
    file: int = 0
    """Equal for the readings of one uploaded file."""
    copy_of: int | None = None
    """The id of an earlier, near-identical reading of that plant and day."""
    in_training: bool = False
    distance: float | None = None
    send_drift: str = ""
    day_drift: str = ""
    circumstances: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in a table."""
    design_columns: tuple[str, ...] = ()
    """Those of its table that could tell it from a namesake, and are not in its name. They are never stored."""
    name_cells: dict[str, str] = field(default_factory=dict)
    """The cells that its name was made of, with the plant's own first. Empty for a typed name, and never stored."""
    plant_columns: tuple[str, ...] = ()
    """The headings that an upload's `by` would give for its plant. Empty for a typed name, and never stored."""
    label_percent: float | None = None
    """A label in g/m² as a percentage of the reference. It is worked out with `from_reference`."""
    from_reference: list[float] | None = None
    """As in Assessment. It is worked out when it is needed, and never stored."""
