"""From an empty store to an acknowledged alert: on a phone, behind an HTTPS proxy, and on PostgreSQL."""

import os
import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from ethostream.models.parameters import HOUR, MINUTE, SECOND
from ethostream.services.base import clock
from tests.support.broker import free_ports, wait_until
from tests.support.browser import FARM_HOST, PHONE, press, region, tab
from tests.support.command import ETHOSTREAM
from tests.support.console import zone
from tests.support.notifying import Phone
from tests.support.proxy import https_proxy
from tests.support.web import local_server
from tests.support.wrong_clock import WrongClock

pytestmark = pytest.mark.xdist_group("browser")


@contextmanager
def serving(port, environment, log):
    """Give what `serve` prints."""
    command = [ETHOSTREAM, "serve", "--port", str(port), "--no-learning"]
    with (
        log.open("a") as errors,
        subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            yield process.stdout
        finally:
            process.terminate()


def uplink(animal, time, lon):
    message = {"received_at": clock.format_time(time), "decoded_payload": {"latitude": 50, "longitude": lon}}
    return {"end_device_ids": {"device_id": animal}, "uplink_message": message | {"f_port": 1}}


def add_population_and_receiver(phone, receiver_url):
    phone.get_by_label("Name").fill("Hill Farm")
    phone.get_by_label("Time zone").select_option("Europe/Madrid")
    press(phone, "Add population")
    region(phone, "Messages").get_by_role("heading").click()
    press(phone, "Add a receiver")
    dialog = phone.get_by_role("dialog")
    dialog.get_by_label("Name").fill("My phone")
    dialog.get_by_label("Server").fill(receiver_url)
    dialog.get_by_text("Reminders, roll call and kinds").click()
    dialog.get_by_label("Reminders").select_option("10 min")
    dialog.get_by_label("Morning message at").fill("")
    press(phone, "Test")
    expect(dialog.get_by_role("status")).to_contain_text("The test message was sent")
    press(phone, "Save", dialog)
    expect(phone.get_by_role("listitem", name="My phone")).to_be_visible()


def test_a_farm_is_set_up_and_an_acknowledgement_ends_its_reminders(browser, postgres, tmp_path):
    (port,), wall, receiver = free_ports(1), WrongClock(tmp_path), Phone()
    environment, log = {"ETHOSTREAM_STORE": postgres.new_database()} | wall.environment, tmp_path / "log"
    with (
        serving(port, environment, log) as printed,
        https_proxy(tmp_path, port) as (console, trust),
        httpx.Client(verify=trust, timeout=60) as client,
        local_server(receiver) as receiver_url,
        tab(browser, ignore_https_errors=True, **PHONE) as phone,
    ):
        invitation = next(line for line in printed if "http" in line).strip().removeprefix(f"http://127.0.0.1:{port}")
        by_name = console.replace("127.0.0.1", FARM_HOST)
        phone.goto(by_name + invitation)
        press(phone, "Accept")
        admin = {"Authorization": f"Bearer {phone.get_by_label('Your token').input_value()}"}
        press(phone, "Continue")
        again = {"Authorization": f"Bearer {invitation.partition('=')[2]}"}
        assert client.post(f"{console}/api/v1/invitations/accepted", headers=again).status_code == 401
        add_population_and_receiver(phone, receiver_url)

        expect(region(phone, "Collars")).to_contain_text("Waiting for the first collar")
        press(phone, "Get an address")
        address = region(phone, "Collars").get_by_role("textbox", name="Address").input_value()
        assert address == f"{by_name}/api/v1/populations/Hill-Farm/things-stack"
        address = address.replace(by_name, console)
        ingest = {"Authorization": phone.get_by_label("Value of the header Authorization").input_value()}
        start = clock.now() - 10 * MINUTE
        dated = {"start": clock.format_time(start - HOUR)}
        client.post(address.replace("things-stack", "zones"), json=zone("Home"), headers=admin, params=dated)

        def send(animal, lon, *minutes):
            for minute in minutes:
                fix = uplink(animal, start + minute * MINUTE, lon + minute / 1e6)
                client.post(address, json=fix, headers=ingest).raise_for_status()

        def heard(count, ahead):
            wall.set(ahead)
            wait_until(lambda: len(receiver.messages) >= count, f"message {count}")

        def alerts():
            return client.get(address.replace("things-stack", "alerts"), headers=admin).json()["items"]

        send("daisy", 10.01, 0, 4, 8)
        expect(region(phone, "Collars")).to_contain_text("1 collar heard. The newest is daisy")
        wait_until(alerts, "an alert")
        heard(2, 31 * SECOND)
        heard(3, 11 * MINUTE)
        assert receiver.titles[1:] == [f"URGENT, Hill-Farm: daisy is {still}over a fence" for still in ("", "still ")]
        body = receiver.messages[2]["message"]
        assert re.search(r"\d\d:\d\d CES?T", body)
        link = re.search(r"Find and acknowledge: (\S+)", body)[1]
        assert link == f"{by_name}/#population=Hill-Farm&alert={alerts()[0]['id']}"

        from_the_message = phone.context.new_page()
        from_the_message.goto(link)
        expect(region(from_the_message, "Chosen animal")).to_contain_text("daisy")
        press(from_the_message, "Acknowledge")
        expect(region(from_the_message, "Open alerts")).to_contain_text("Acknowledged")

        # Another animal's message shows that the notifier has looked, when daisy's next reminder was long due.
        wall.set(HOUR)
        send("clover", 9.99, 60, 64, 68)
        wait_until(lambda: any(alert["animal"] == "clover" for alert in alerts()), "another alert")
        heard(4, HOUR + MINUTE)
        assert receiver.titles[3:] == ["URGENT, Hill-Farm: clover is over a fence"]
        from_the_message.get_by_role("link", name="Health").click()
        expect(region(from_the_message, "Notifications")).to_contain_text(re.compile("My phone.*Last delivered"))
    assert not any(each["Authorization"].split()[1] in log.read_text() for each in (admin, again, ingest))
