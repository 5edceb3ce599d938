"""The Movebank feed, against a local server that behaves as Movebank's document says."""

import base64
import hashlib

import pytest
from httpx import Response

from ethostream.services.base.errors import RemoteError
from ethostream.services.feeds import settings
from ethostream.services.feeds.movebank import MovebankFeed
from tests.support.feeds import ACCOUNT
from tests.support.web import local_server


class Movebank:
    LICENCE = "<html>License Terms: cite us, s'il vous plaît</html>".encode()

    def __init__(self):
        self.accepted, self.trouble, self.served = True, None, 0
        self.tables = {
            "individual": "id,local_identifier,taxon_canonical_name,sex\n1,Hind 4,Cervus elaphus,f\n2,Hind 5,,\n",
            "tag": "id,local_identifier\n9,T9\n",
            "deployment": "individual_id,tag_id,deploy_on_timestamp,deploy_off_timestamp\n"
            "1,9,2024-05-02 00:00:00.000,\n",
        }
        self.events = []

    def add(self, day, animal="Hind 4", sensor="653", updated="2024", **more):
        place = {"timestamp": f"2024-05-0{day} 06:30:00.000", "location_long": "-4.1", "location_lat": "57.5"}
        names = {"individual_local_identifier": animal, "tag_local_identifier": "T9", "visible": "true"}
        self.events.append((sensor, updated, place | names | more))

    def __call__(self, request):
        query = request.url.params
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(b"ann:s3cret").decode():
            return Response(401)
        if self.trouble:
            return self.trouble
        if not self.accepted and "license-md5" not in query:
            return Response(200, headers={"accept-license": "true", "Set-Cookie": "JSESSIONID=7"}, content=self.LICENCE)
        if not self.accepted:
            right = query["license-md5"] == hashlib.md5(self.LICENCE).hexdigest()
            self.accepted = right and request.headers.get("Cookie") == "JSESSIONID=7"
        if not self.accepted:
            return Response(403)
        if query["entity_type"] != "event":
            return Response(200, text=self.tables[query["entity_type"]])
        since, columns = query.get("update_ts_start", ""), query["attributes"].split(",")
        rows = [row for sensor, updated, row in self.events if sensor == query["sensor_type_id"] and updated >= since]
        self.served += len(rows)
        return Response(
            200, text="\n".join([",".join(columns), *(",".join(row.get(name, "") for name in columns) for row in rows)])
        )


@pytest.fixture
def movebank(farm):
    server = Movebank()
    with local_server(server) as url:
        server.poll = lambda **more: MovebankFeed(
            settings.MovebankSettings(**ACCOUNT | more, study=5, url=url), *farm.into
        ).poll()
        yield server


def test_a_movebank_study_brings_its_history_and_deployments_and_then_late_fixes(farm, movebank):
    movebank.add(1, animal="")
    movebank.add(3)
    movebank.add(4, visible="false")
    movebank.add(5, location_long="", location_lat="")
    movebank.add(6, sensor="82798", argos_lc="A")
    movebank.poll()
    assert [(name, time[:10]) for name, time, _ in farm.fixes()] == [("Hind 4", "2024-05-03"), ("Hind 4", "2024-05-06")]
    assert ["outlier" in reason for reason in farm.reasons()] == [True, False]
    with farm.store.reading() as db:
        assert {"species": "Cervus elaphus", "sex": "f"} in db.population(farm.population).animals.attributes().values()

    movebank.add(2, updated="2999")
    movebank.tables["deployment"] = movebank.tables["deployment"].replace(
        ",\n", ",2024-05-05 00:00:00.000\n2,9,2024-05-05 00:00:00.000,\n"
    )
    movebank.poll()
    assert [(name, time[8:10]) for name, time, _ in farm.fixes()] == [
        ("Hind 4", "02"),
        ("Hind 4", "03"),
        ("Hind 5", "06"),
    ]
    assert movebank.served == 6


def test_movebanks_licence_is_accepted_only_when_the_user_says_so(farm, movebank):
    movebank.accepted = False
    movebank.add(3)
    with pytest.raises(RemoteError, match="set accept_licence"):
        movebank.poll()
    assert not movebank.accepted
    movebank.poll(accept_licence=True)
    assert len(farm.fixes()) == 1


@pytest.mark.parametrize(
    ("trouble", "password", "cause", "wait_s"),
    [
        (None, "wrong", "refused the user name and password", None),
        (Response(200, html="<p>No data are available for download.</p>"), "s3cret", "may lack access", None),
        (Response(429, headers={"Retry-After": "40"}), "s3cret", "fewer requests", 40),
        (Response(429), "s3cret", "fewer requests", 15),
        (Response(500), "s3cret", "answered 500", None),
        (
            Response(200, headers={"Content-Length": "999"}, text="id,local_identifier\n1,Hi"),
            "s3cret",
            "request failed",
            None,
        ),
    ],
)
def test_a_failed_movebank_poll_says_why_and_misses_nothing(farm, movebank, trouble, password, cause, wait_s):
    movebank.add(3)
    movebank.trouble = trouble
    with pytest.raises(RemoteError, match=cause) as failure:
        movebank.poll(password=password)
    assert failure.value.retry_after_s == wait_s
    movebank.trouble = None
    movebank.poll()
    assert len(farm.fixes()) == 1


def days(farm):
    return [(name, time[8:10]) for name, time, _ in farm.fixes()]


def test_a_fix_at_the_deploy_off_time_counts(farm, movebank):
    movebank.tables["deployment"] = movebank.tables["deployment"].replace(",\n", ",2024-05-03 06:30:00.000\n")
    movebank.add(3)
    movebank.add(4)
    movebank.poll()
    assert days(farm) == [("Hind 4", "03")]


def test_a_fix_that_is_hidden_later_goes_out_of_use_until_it_is_shown_again(farm, movebank):
    for day in (3, 4, 4):
        movebank.add(day)
    movebank.poll()

    def set_visible(index, visible):
        sensor, _, row = movebank.events[index]
        movebank.events[index] = sensor, "2999", row | {"visible": visible}
        movebank.poll()
        return [day for _, day in days(farm)]

    assert set_visible(0, "false") == ["04"]
    assert set_visible(1, "false") == ["04"], "its copy is still shown"
    assert set_visible(0, "true") == ["03", "04"]
    assert set_visible(0, "false") == ["04"]


def test_two_studies_with_a_tag_of_one_name_keep_their_own_deployments_and_fixes(farm, movebank):
    other = Movebank()
    other.tables["individual"] = "id,local_identifier\n1,Stag\n"
    movebank.add(3)
    other.add(4, animal="Stag")
    with local_server(other) as url:
        for _ in range(2):
            movebank.poll()
            MovebankFeed(settings.MovebankSettings(**ACCOUNT, study=6, url=url), *farm.into).poll()
            assert days(farm) == [("Hind 4", "03"), ("Stag", "04")]
    with farm.store.reading() as db:
        worn = [each[:2] for each in db.population(farm.population).deployments.all()]
    assert worn == [("T9", "Hind 4"), ("T9 (study 6)", "Stag")]


def test_names_that_cannot_be_stored_are_listed_and_the_rest_is_brought(farm, movebank):
    movebank.tables["individual"] += f"3,a\0b,,\n4,{'x' * 201},,\n5,Hind 6,a\0b,\n"
    movebank.add(3)
    movebank.poll()
    assert days(farm) == [("Hind 4", "03")]
    assert sorted("NUL" in reason or "at most 200" in reason for reason in farm.reasons()) == [True] * 3
