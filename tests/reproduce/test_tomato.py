import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import turgor
from turgor.core.errors import InputError
from turgor.core.task import Options
from turgor.steps.reproduce import tomato
from turgor.steps.reproduce.reproduction import Runs
from turgor.steps.reproduce.tomato import our_run, paper_run, split_within_classes
from turgor.steps.reproduce.tomato_tables import metric


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TURGOR_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def simulated(tmp_path):
    """Four small files of noise with meaningless labels, in which every row stands three times."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 12)), columns=[f"x{n}" for n in range(1, 13)]).assign(y=[0, 1] * 20)
    for ratio in tomato.SHA256:
        pd.concat([table] * 3).to_csv(tmp_path / f"prospe_IR{ratio}.csv", index=False)
    return tmp_path


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(folder):
        servers.append(HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(tomato, "URL", f"http://127.0.0.1:{servers[-1].server_port}/")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_authors_files_download_and_pass_their_checksums(data, serve):
    serve(data / "tomato")
    files = tomato.find_files(None)
    assert [path.read_bytes() for path in files.values()] == [
        (data / "tomato" / f"prospe_IR{ratio}.csv").read_bytes() for ratio in (1, 2, 10, 50)
    ]


def test_other_files_are_refused_as_a_download(simulated, serve):
    serve(simulated)
    with pytest.raises(InputError, match=r"wrong checksum.*`data=`"):
        tomato.find_files(None)


def test_a_missing_file_is_named(simulated, cli):
    (simulated / "prospe_IR10.csv").unlink()
    done = cli("reproduce", "tomato", "--data", simulated)
    assert done.code == 2
    assert "lacks prospe_IR10.csv" in done.err


def test_the_split_takes_a_fifth_of_each_class():
    y = np.repeat([0, 1], [370, 8])
    training, test = split_within_classes(y, seed=3)
    assert np.bincount(y[test]).tolist() == [74, 2]
    assert sorted([*training, *test]) == list(range(378))


def test_figures_are_scikit_learns():
    truth, predicted = np.random.default_rng(0).integers(2, size=(2, 50))
    runs = [{"test": metrics.confusion_matrix(truth, predicted).ravel().tolist()}]
    references = {
        "accuracy": metrics.accuracy_score,
        "precision": metrics.precision_score,
        "mcc": metrics.matthews_corrcoef,
        "f1": metrics.f1_score,
    }
    for name, reference in references.items():
        assert metric(runs, "test", name)[0] == pytest.approx(reference(truth, predicted))


@pytest.mark.slow
def test_plsda_on_the_real_files_is_near_the_published_metric(data, cli):
    done = cli("reproduce", "tomato", "--data", data / "tomato", "--methods", "plsda", "--seeds", 3, "--json")
    result = json.loads(done.out)
    runs = [run for run in result["runs"] if (run["protocol"], run["ratio"]) == ("paper", 2)]
    assert metric(runs, "test", "accuracy").mean() == pytest.approx(0.867, abs=0.08)
    assert [row[-1] for row in result["tables"][2]["rows"][1:]] == ["89", "16", "166", "181"]
    assert not any("differs" in note for note in result["notes"])


@pytest.mark.slow
def test_an_interrupted_run_resumes(simulated, cli, monkeypatch):
    arguments = ("reproduce", "tomato", "--data", simulated, "--methods", "plsda", "--seeds", 2, "--json")
    real, calls = tomato.paper_run, []

    def interrupted_once(*given):
        calls.append(given)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return real(*given)

    monkeypatch.setattr(tomato, "paper_run", interrupted_once)
    assert cli(*arguments).code != 0
    resumed = json.loads(cli(*arguments).out)
    assert len(calls) == 8 + 1
    assert resumed["tables"] == json.loads(cli(*arguments, "--fresh").out)["tables"]
    assert len(calls) == 8 + 1 + 8


@pytest.mark.parametrize("damage", [b"", b'{"protocol": "pa', b"{}", b"null", b"\xff\x00"])
def test_a_damaged_run_in_the_cache_is_made_again(damage, tmp_path):
    Runs().add({"method": "plsda"}, "data", Options(), lambda: {"mcc": 0.5})
    (path,) = (tmp_path / "cache" / "reproduce").iterdir()
    path.write_bytes(damage)
    runs = Runs()
    for mcc in (0.6, 0.7):
        runs.add({"method": "plsda"}, "data", Options(), lambda mcc=mcc: {"mcc": mcc})
    assert runs.finished == [{"method": "plsda", "mcc": 0.6}] * 2 and runs.reused == 1


@pytest.mark.slow
def test_the_result_shows_itself_as_a_frame_and_a_page(simulated):
    result = turgor.reproduce_tomato(str(simulated), methods=["plsda"], seeds=1)
    assert result.to_frame().query("source == 'published'").MCC.tolist() == ["0.850", "0.700"]
    assert "best method, plsda" in result._repr_html_() and result.plot().axes[0].get_xlabel() == "Accuracy"
    page = turgor.report(result, simulated / "page.html").read_text(encoding="utf-8")
    assert "mcc-on-test-rows.csv" in page and "mcc-by-imbalance-under-our-protocol.svg" in page


@pytest.mark.slow
def test_copies_give_skill_on_noise_only_under_the_papers_protocol(simulated, monkeypatch):
    for trees in ("methods.forest.TREES", "methods.forest._TREES_PER_FOLD", "steps.reproduce.tomato.TREES"):
        monkeypatch.setattr(f"turgor.{trees}", 30)
    study, forest = tomato._study(simulated / "prospe_IR2.csv"), Options("forest")
    theirs = paper_run(study, forest)
    assert metric([theirs], "test", "mcc") > 0.8
    assert sum(theirs["test_without_copies"]) < sum(theirs["test"]) / 4
    assert our_run(study, forest, None)["mcc"].low < 0


@pytest.mark.slow
def test_the_network_runs_under_all_three_protocols(simulated, cli):
    pytest.importorskip("torch")
    done = cli("reproduce", "tomato", "--data", simulated, "--methods", "sp-net", "--seeds", 1, "--epochs", 1)
    assert done.code == 0
    for expected in ("0.963", "paper's protocol", "our protocol", "Choosing on the test rows", "IR2.csv differs"):
        assert expected in done.out
