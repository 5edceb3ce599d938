import re
import socket
import stat
import time

import httpx
import pytest

from ethostream.services.api.access import TRUSTED_S
from tests.support.command import ethostream

FIX = {"animal": "a", "time": "2025-01-01T00:00:00Z", "lon": 1, "lat": 2}


def bearer(token):
    return {"headers": {"Authorization": f"Bearer {token}"}}


@pytest.fixture
def routes(herd):
    """Every route that the API describes, and what it is for."""
    paths = herd.service.client.get("/api/v1/openapi.json").json()["paths"]
    return [
        (method.upper(), path.format(name=herd.name, kind="positions", number=1), operation["tags"][0])
        for path, operations in paths.items()
        for method, operation in operations.items()
        if path != "/health"
    ]


def test_every_route_but_health_needs_a_token(service, routes):
    assert len(routes) > 20
    with httpx.Client(base_url=service.url) as stranger:
        for method, path, _ in routes:
            assert stranger.request(method, path).status_code == 401, path
            assert stranger.request(method, path, **bearer("etho_wrong")).status_code == 401, path
        assert stranger.get("/health").json() == {"failing": []}
        assert {stranger.get(path).status_code for path in ("/docs", "/openapi.json")} == {404}


def test_a_role_reaches_only_its_own_routes_and_a_token_only_its_own_population(service, routes):
    other = service.population().name
    ingest, viewer, stranger = service.token("ingest"), service.token("viewer"), service.token("admin", other)
    for method, path, purpose in (route for route in routes if route[2] not in ("operations", "access")):
        reads = method == "GET" and purpose != "ingest"
        barred = [stranger, *([ingest] if purpose != "ingest" else []), *([] if reads else [viewer])]
        assert {service.client.request(method, path, **bearer(token)).status_code for token in barred} == {403}, path
    assert service.client.get("/api/v1/populations", **bearer(stranger)).json() == [other]
    assert service.client.get("/api/v1/populations/absent/animals", **bearer(stranger)).status_code == 403
    assert {service.client.get("/metrics", **bearer(token)).status_code for token in (ingest, stranger)} == {403}


def test_only_an_ingest_token_may_come_by_basic_or_in_the_url_and_none_is_kept(herd):
    service, url = herd.service, f"{herd.service.url}{herd.root}"
    for role, status in (("ingest", 200), ("admin", 403)):
        token = service.token(role, herd.name)
        assert httpx.post(f"{url}/fixes", json=FIX, auth=("collar", token)).status_code == status
        assert httpx.get(f"{url}/osmand?token={token}&lat=bad").status_code == status
        assert httpx.get(f"{url}/animals?token={token}").status_code == 403
        assert len(herd.get("rejected")) == 1
        assert not any(token.encode() in path.read_bytes() for path in service.folder.iterdir() if path.is_file())
    assert {stat.S_IMODE(path.stat().st_mode) for path in service.folder.glob("store.db*")} == {0o600}


def test_a_revoked_token_stops_at_once_also_in_a_stream(herd):
    service = herd.service
    token = service.command("token", "add", "--role", "viewer", "--population", herd.name, "--note", "the vet")
    assert re.fullmatch(r"etho_\w+\n", token)
    (line,) = (line for line in service.command("token", "list").splitlines() if "the vet" in line)
    with service.client.stream("GET", f"{herd.root}/events", **bearer(token.strip())) as stream:
        service.command("token", "revoke", line.split()[0])
        assert b"event: ready" in stream.read()
    herd.request("GET", "animals", status=401, **bearer(token.strip()))


def test_a_revoked_ingest_token_stops_within_a_second_though_it_is_in_use(herd):
    token, fix = herd.service.token("ingest", herd.name), {"animal": "a", "time": "2026-01-01", "lon": 1, "lat": 1}
    herd.post("fixes", fix, **bearer(token))
    with herd.service.store.writing() as db:
        db.tokens.revoke(db.tokens.find(token).id)
    revoked = time.monotonic()
    while time.monotonic() - revoked <= TRUSTED_S:
        herd.service.client.post(f"{herd.root}/fixes", json=fix, **bearer(token))
    herd.post("fixes", fix, status=401, **bearer(token))


def test_it_listens_on_loopback_only_and_a_second_start_leaves_it_running(herd):
    service = herd.service
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.2", service.port)) != 0
    second = ethostream("serve", "--port", service.port, env=service.environment)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    herd.post("fixes", FIX)
    assert len(herd.get("positions", animal="a")) == 1
