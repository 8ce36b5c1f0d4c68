import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

import turgor
from turgor.core.errors import InputError
from turgor.web import access, server
from turgor.web.access import Access

TOKEN = "a-token-for-these-tests"


def test_host_and_origin(serve, leaf_model):
    client = serve(leaf_model)
    port = client.base_url.port
    for headers, code in [
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"[::1]:{port}"}, 200),
        ({"Host": f"other.test:{port}"}, 400),
        ({"Host": "localhost.other.test"}, 400),
        ({"Host": "["}, 400),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ]:
        assert client.put("/api/models/leaf/line", json={}, headers=headers).status_code == code, headers
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200 and "default-src 'self'" in page.headers["content-security-policy"]


def test_the_token_is_needed_everywhere_and_the_link_gives_a_cookie(serve, leaf_model):
    client = serve(leaf_model, token=TOKEN)
    for path in ("/", "/main.js", "/openapi.json", "/api/plants", "/?token=é", f"/api/plants?token={TOKEN}"):
        assert client.get(path).status_code == 401
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    assert client.get("/api/plants", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/api/plants", headers=bearer | {"Host": "shed.test"}).status_code == 200
    assert client.get("/api/plants", headers=bearer | {"Host": "other.test"}).status_code == 400
    welcome = client.get(f"/?token={TOKEN}")
    assert welcome.headers["location"] == "/" and "HttpOnly" in welcome.headers["set-cookie"]
    assert client.get("/api/plants").status_code == 200


def test_only_loopback_goes_without_a_token(monkeypatch, tmp_path):
    assert (
        server.access_for("127.0.0.1", None, tmp_path / "a")
        == server.access_for("::1", None, tmp_path / "a")
        == Access()
    )
    reachable = [("0.0.0.0", None), ("192.0.2.7", None), ("127.0.0.1", "a.test")]
    tokens = {server.access_for(address, name, tmp_path / address).token for address, name in reachable}
    assert len(tokens) == 3 and all(len(token) >= 24 for token in tokens)
    monkeypatch.setenv("TURGOR_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        server.access_for("0.0.0.0", None, tmp_path / "a")


def test_a_restart_keeps_the_token_in_a_private_file(serve, leaf_model, tmp_path):
    with turgor.serve(leaf_model, port=0, name="shed.test", history=tmp_path / "history.sqlite") as first:
        bearer = {"Authorization": f"Bearer {first.token}"}
    assert serve(leaf_model, name="shed.test").get("/api/today", headers=bearer).status_code == 200
    assert first.token.encode() not in (tmp_path / "history.sqlite").read_bytes()
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
    (tmp_path / ".history.sqlite.token").unlink()
    assert serve(leaf_model, name="shed.test").get("/api/today", headers=bearer).status_code == 401


def test_links_come_from_the_list_of_interfaces(monkeypatch):
    listed = [SimpleNamespace(family=socket.AF_INET, address=it) for it in ("127.0.0.1", "172.17.0.1", "192.168.1.5")]
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"all": listed})
    links = server.links("0.0.0.0", 8750, None, Access(TOKEN), secure=True)
    assert links == [f"https://{address}:8750/?token={TOKEN}" for address in ("192.168.1.5", "172.17.0.1")]


@pytest.mark.parametrize("length", ["Content-Length: 99999999999", "Transfer-Encoding: chunked"])
def test_an_upload_is_refused_before_it_ends(serve, leaf_model, monkeypatch, length):
    monkeypatch.setattr(access, "MAX_UPLOAD_BYTES", 10_000)
    part = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\n' + b"0" * 20_000
    head = (
        f"POST /api/readings HTTP/1.1\r\nHost: localhost\r\n{length}\r\nContent-Type: multipart/form-data; boundary=b"
    )
    with socket.create_connection(("127.0.0.1", serve(leaf_model).base_url.port), timeout=30) as connection:
        connection.sendall(f"{head}\r\n\r\n{len(part):x}\r\n".encode() + part + b"\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_other_limits(serve, leaf_model, monkeypatch):
    monkeypatch.setattr(access, "BURST_REQUESTS", 4)
    monkeypatch.setattr(access, "REQUESTS_PER_S", 0)
    client = serve(leaf_model)
    assert client.put("/api/models/leaf/line", json={"classes": ["x" * 70_000]}).status_code == 413
    for count in (101, 1001):
        answer = client.post("/api/readings", files=[("files", ("a.csv", b""))] * count)
        assert answer.status_code == 413 and "100 files" in answer.json()["detail"]
    assert [client.get("/api/plants").status_code for _ in range(2)] == [200, 429]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https(serve, leaf_model, tmp_path):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout -"
    (pem := tmp_path / "both.pem").write_bytes(subprocess.run(request.split(), capture_output=True, check=True).stdout)
    client = serve(leaf_model, token=TOKEN, certificate=pem)
    assert "Secure" in client.get(f"/?token={TOKEN}").headers["set-cookie"]
    assert client.get("/api/models").json()[0]["name"] == "leaf"


def test_mistakes_at_the_start(cli, leaf_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("neither a certificate nor a database")
    with server.listen("127.0.0.1", 0) as taken:
        for arguments, message in [
            ([leaf_model, "--port", taken.getsockname()[1]], "another --port"),
            ([leaf_model, "--port", 0, "--certificate", "notes.txt"], "PEM"),
            ([leaf_model, "--port", 0, "--history", "notes.txt"], "can't be used as a history"),
            ([leaf_model, "--port", 0, "--history", leaf_model], "also an input"),
        ]:
            done = cli("serve", *arguments)
            assert done.code == 2 and message in done.err
    assert (tmp_path / "notes.txt").read_text() == "neither a certificate nor a database"
