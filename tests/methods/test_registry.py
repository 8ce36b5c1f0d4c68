import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from types import ModuleType

import pytest

import turgor
from turgor import estimators
from turgor.core.errors import InputError
from turgor.core.task import Options
from turgor.methods import registry
from turgor.methods.registry import choose_methods
from turgor.show.methods import of_model


def test_the_contributors_example_is_reported_as_what_it_is(small_trial, monkeypatch):
    page, module = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(), ModuleType("ridge")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], vars(module))
    record = eval(re.findall(r"`(Method\(.*?\))`", page)[0], vars(registry))
    monkeypatch.setitem(sys.modules, record.code, module)
    monkeypatch.setattr(registry, "REGISTRY", [*registry.REGISTRY, record])
    assert "The method was ridge, ridge regression." in of_model(
        turgor.train(small_trial, method="ridge", validate=False)
    )
    assert "ridge" in registry.default_methods("spectra")


def test_an_option_that_the_method_ignores_is_refused(small_trial, cli, tmp_path):
    with pytest.raises(InputError, match=r"`epochs=` has no effect on plsda\..*: cnn, sp-net"):
        turgor.train(small_trial, method="plsda", epochs=5)
    with pytest.raises(InputError, match="`epochs=` has no effect on plsda or forest"):
        turgor.compare(small_trial, methods=["plsda", "forest"], epochs=5)
    with pytest.raises(TypeError, match="epochs"):
        estimators.PLSDA(epochs=5)
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    done = cli("train", tmp_path / "t.csv", "--size", 64, "-o", tmp_path / "m.turgor")
    assert (done.code, "--size has no effect on auto" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("kind", "ignores", "reads", "option"),
    [
        ("spectra", "plsda", "cnn", {"schedule": "paper"}),
        ("photos", "resnet50", "hortnet417", {"width": 0.5}),
        ("photos", "fast", "resnet50", {"size_px": 64}),
        ("photos", "auto", "resnet50", {"random_start": True}),
        ("photos", "auto", "resnet50", {"weights": Path("w.pth")}),
    ],
)
def test_one_method_that_reads_an_option_is_enough(kind, ignores, reads, option):
    pytest.importorskip("torch")
    assert [method.name for method in choose_methods(kind, [ignores, reads], Options(**option))] == [ignores, reads]
    with pytest.raises(InputError, match=f"no effect on {ignores}.*{reads}"):
        choose_methods(kind, [ignores], Options(**option))


def test_every_option_is_read_by_some_method():
    read = {option for method in registry.REGISTRY for option in method.options}
    assert read == {option.name for option in fields(Options)} - {"method", "seed"}


def test_the_records_load_no_numerical_library():
    script = "import sys, turgor.methods.registry; print({'numpy', 'torch', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_modules_that_records_name_lie_no_higher_and_make_no_circle():
    """lint-imports can't see an import that is named in a string."""
    grimp = pytest.importorskip("grimp")
    imports = grimp.build_graph("turgor", cache_dir=None)
    for module in {method.code.partition(":")[0] for method in registry.REGISTRY}:
        assert module.startswith(("turgor.methods.", "turgor.nets."))
        assert not imports.chain_exists(importer=module, imported="turgor.methods.registry")
