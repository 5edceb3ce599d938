"""What the feeds' tests share."""

import pytest

from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.profiles import load_profile
from ethostream.services.server.periodic_tasks import PeriodicTask, stop_all
from tests.support.feeds import Farm


@pytest.fixture
def farm(tmp_path):
    farm = Farm(tmp_path / "store", load_profile("seal-haulout"))
    farm.gateway = Gateway(farm.store, farm.engine, most_waiting=100)
    writer = PeriodicTask("gateway", lambda: farm.gateway.write_pending() and 0)
    writer.thread.start()
    farm.into = farm.gateway, farm.population
    yield farm
    stop_all([writer])
