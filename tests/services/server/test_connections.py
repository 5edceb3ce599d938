"""What is set in the console outlasts the process, and gives way to the files."""

import pytest

from ethostream.services.base.errors import InputError
from ethostream.services.feeds.settings import Feeds
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.notify.settings import Receiver, Receivers
from ethostream.services.profiles import load_profile
from ethostream.services.server.connections import Connections
from ethostream.services.server.console_site import ConsoleSettings, ConsoleSite
from ethostream.services.server.periodic_tasks import stop_all
from ethostream.streams.core.errors import ConflictError
from tests.support.pipeline import Pipeline

HOOK = {"name": "phone", "webhook": "http://127.0.0.1:1", "secret": "s3cret"}


@pytest.fixture
def farm(store_url):
    return Pipeline(store_url, load_profile("cattle"))


def test_a_stored_receiver_is_there_after_a_restart_unless_the_file_has_its_name(farm):
    def started(*in_file):
        return Connections(Gateway(farm.store, farm.engine, 1), Feeds(), Receivers(receiver=in_file), None, str)

    first = started()
    number = first.save("receiver", HOOK)
    stop_all([each.task for each in first.entries])
    assert [(each.id, each.settings) for each in started().entries] == [(number, Receiver(**HOOK))]
    assert [(each.id, bool(each.notifier)) for each in started(Receiver(**HOOK)).entries] == [
        (None, True),
        (number, False),
    ]


def test_the_first_link_needs_a_store_with_no_token_and_ends_with_its_process(farm, monkeypatch):
    ConsoleSite(farm.store).change(ConsoleSettings(address="https://chosen.example.org/"))
    earlier, site = ConsoleSite(farm.store).first_link(), ConsoleSite(farm.store)
    address, _, invitation = site.first_link().partition("/#invitation=")
    assert (address, site.accept(earlier.partition("=")[2]), site.accept("")) == (
        "https://chosen.example.org",
        None,
        None,
    )
    assert site.accept(invitation).startswith("etho_")
    assert (site.accept(invitation), site.first_link()) == (None, None)

    with pytest.raises(InputError, match="needs its credit"):
        site.change(ConsoleSettings(tiles="https://tiles.example.org/{z}/{x}/{y}.png"))
    monkeypatch.setenv("ETHOSTREAM_PUBLIC_URL", "https://farm.example.org")
    assert ConsoleSite(farm.store).address() == "https://farm.example.org"
    with pytest.raises(ConflictError, match="ETHOSTREAM_PUBLIC_URL"):
        ConsoleSite(farm.store).change(ConsoleSettings(address="https://other.example.org"))
