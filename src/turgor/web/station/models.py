"""The models that a server has: those given at the start, those learnt from them, and the ready-made ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.files import file_digest
from turgor.core.progress import note
from turgor.model.decisions.policy import Policy, scope
from turgor.model.decisions.threshold import threshold_for
from turgor.model.model import Model, read_model
from turgor.model.reference.reference import Reference
from turgor.ready_made.loading import with_digest
from turgor.ready_made.record import ReadyMade
from turgor.ready_made.registry import named
from turgor.web.formats import FORMATS
from turgor.web.history import version_1
from turgor.web.history.history import History
from turgor.web.history.records import BeforeAfter, StoredModel
from turgor.web.station.errors import NotFound

_ID_DIGITS = 16


def learnt_folder(history: Path) -> Path:
    return history.with_name(f"{history.stem}-models")


@dataclass(frozen=True)
class GivenModel:
    """A model that the user asked to serve."""

    id: str
    model: Model
    name: str
    ready_made: str | None = None
    reference: Reference | None = None

    @classmethod
    def of(cls, given: Model | str | Path, reference: Reference | None = None) -> "GivenModel":
        model, digest = with_digest(given)
        if isinstance(given, Model):
            return cls(digest[:_ID_DIGITS], model, name=model.target.column, reference=reference)
        record = named(given)
        return cls(digest[:_ID_DIGITS], model, Path(given).stem, record.name if record else None, reference)


class ServedModels:
    """A model is known by its content, so one that is trained again under its old name is a new one."""

    def __init__(self, history: History, given: Sequence[GivenModel], offers: Iterable[ReadyMade]) -> None:
        """Of `offers`, one that must be downloaded is served only once the user has asked for it."""
        self.history = history
        named_already = {each.ready_made or each.model.ready_made for each in given}
        self.offers = {offer.name: offer for offer in offers if offer.name not in named_already}
        """Those that aren't served yet."""
        self._given = {each.id: each.model for each in given}
        self.own = set(self._given)
        """The ids of those that the user gave, as against those that are served unasked."""
        self._learnt: dict[str, Model] = {}
        for each in given:
            self._serve(each)
        used_before = {model.ready_made for model in history.models().values()}
        for offer in list(self.offers.values()):
            if not offer.download_mb or offer.name in used_before:
                try:
                    self.serve_offer(offer)
                except InputError as error:
                    note(f"{offer.name} isn't served: {error}")

    def served(self) -> dict[str, StoredModel]:
        """Those given at the start. With each, the latest learnt from it, that one's rival, and the one in use."""
        known = self.history.models()
        latest_learnt_from = {model.learnt_from: model for model in known.values()}
        kept = set()
        for model in known.values():
            if model.id not in self._given:
                continue
            kept.add(model.replaced_by)
            latest = latest_learnt_from.get(model.id)
            if latest:
                kept |= {latest.id, latest.comparison.against if latest.comparison else None}
        return {
            key: model
            for key, model in known.items()
            if key in self._given or (key in kept and self._file(key).exists())
        }

    def in_use(self) -> dict[str, StoredModel]:
        """For each model given at the start, itself or the one that the user switched to."""
        served = self.served()
        in_use = {}
        for model in served.values():
            if model.id in self._given:
                chosen = served.get(model.replaced_by or "", model)
                in_use[chosen.id] = chosen
        return in_use

    def find(self, wanted: str, must_be_served: bool = True) -> StoredModel:
        """By id or by name. One that is no longer served has its successor.

        The user's only model needs neither, whichever ready-made ones are served beside it.
        """
        known = self.history.models()
        if wanted in known and (not must_be_served or wanted in self.served()):
            return known[wanted]
        in_use = self.in_use().values()
        if wanted in known:
            matches = [model for model in in_use if model.family == known[wanted].family]
        else:
            matches = [model for model in in_use if wanted in ("", model.name, self.origin(model).name)]
        matches = [model for model in matches if self.origin(model).id in self.own] or matches
        if len(matches) == 1:
            return matches[0]
        names = ", ".join(f"{model.name} ({model.id})" for model in in_use)
        message = f"Choose one of the models that are served: {names}."
        raise NotFound(message) if wanted else InputError(message)

    def origin(self, model: StoredModel) -> StoredModel:
        """The model given at a start that this one is, or was learnt from."""
        if model.id in self._given or not model.learnt_from:
            return model
        return self.history.models()[model.learnt_from]

    def loaded(self, model: StoredModel) -> Model:
        """Of one that is served."""
        if model.id in self._given:
            return self._given[model.id]
        found = self._learnt.get(model.id)
        if found is None:
            found = read_model(self._file(model.id))
            served = self.served()
            still_served = {key: learnt for key, learnt in self._learnt.items() if key in served}
            self._learnt = still_served | {model.id: found}
        return found

    def switch_to(self, model: StoredModel) -> None:
        origin = self.origin(model)
        self.history.put_model(replace(origin, replaced_by=None if model.id == origin.id else model.id))

    def serve_offer(self, offer: ReadyMade) -> None:
        model, digest = with_digest(offer.load())
        self._serve(GivenModel(digest[:_ID_DIGITS], model, offer.name, ready_made=offer.name))
        del self.offers[offer.name]

    def add_learnt(self, model: Model, origin: StoredModel, comparison: BeforeAfter, scratch: Path) -> str:
        """Returns its id. It is served, but not used until `switch_to`."""
        folder = learnt_folder(self.history.path)
        folder.mkdir(0o700, exist_ok=True)
        draft = scratch / "learnt.turgor"
        model.save(draft)
        key = file_digest(draft)[:_ID_DIGITS]
        draft.replace(self._file(key))
        earlier = [each for each in self.history.models().values() if each.family == origin.family and each.learnt_from]
        stored = _record(key, model, f"{origin.name}-learnt-{len(earlier) + 1}")
        self.history.put_model(replace(stored, family=origin.family, learnt_from=origin.id, comparison=comparison))
        # One that can no longer be switched to may still take hundreds of megabytes.
        served = self.served()
        for each in earlier:
            if each.learnt_from == origin.id and each.id not in served:
                self._file(each.id).unlink(missing_ok=True)
        return key

    def drop_far_line(self, model: StoredModel) -> bool:
        """Whether it did. Where a model's file lacks its range, a wrong line shows only once there are readings."""
        if model.policy.value_range:
            return False
        try:
            model.policy.check_threshold(self.history.extremes(model.id))
        except InputError:
            self.history.set_threshold(model, None)
            return True
        return False

    def _file(self, learnt_id: str) -> Path:
        return learnt_folder(self.history.path) / f"{learnt_id}.turgor"

    def _serve(self, given: GivenModel) -> None:
        known = self.history.models()
        stored = _record(given.id, given.model, given.name, given.reference)
        before = known.pop(given.id, None)
        if before and not version_1.may_join_a_family(before):
            stored = replace(before, name=given.name, policy=stored.policy, data_sha256=stored.data_sha256)
        else:
            predecessors = [other for other in known.values() if self._follows(given, other)]
            if predecessors:
                stored = replace(stored, family=predecessors[-1].family)
        self.history.put_model(replace(stored, ready_made=given.ready_made))
        self._given[given.id] = given.model
        self.drop_far_line(self.history.models()[given.id])

    def _follows(self, new: GivenModel, old: StoredModel) -> bool:
        """Whether it was adapted from the old one's data, or takes its place under its name."""
        if new.model.kind != old.kind or new.model.target != old.policy.target:
            return False
        # Adapting keeps the training data's digest.
        digest = new.model.provenance.data_sha256
        same_data = (digest and digest == old.data_sha256) or version_1.had_training_data_of(old, new.model)
        return bool(same_data) or (old.name == new.name and old.id not in self._given)


def _record(key: str, model: Model, name: str, reference: Reference | None = None) -> StoredModel:
    """For a model that starts a family of its own."""
    if reference is None and model.ready_made:
        reference = Reference(model.ready_made)
    return StoredModel(
        id=key,
        name=name,
        kind=model.kind,
        scope=scope(model),
        policy=Policy.of(model, threshold_for(model.target), reference=reference),
        bands=FORMATS[model.kind].bands(model.recipe),
        family=key,
        data_sha256=model.provenance.data_sha256,
    )
