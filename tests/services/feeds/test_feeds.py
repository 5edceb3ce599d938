"""What holds for all feeds: their file, and the limit on what they wait for."""

import socket
import threading
from contextlib import suppress

import pytest

from ethostream.services.base import http
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.base.settings_files import load_file
from ethostream.services.feeds import settings


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('password = { env = "ABSENT_SECRET" }', "movebank.1.password: the environment has no ABSENT_SECRET"),
        ('password = "s3cret"\nurl = "http://example.org"', "must start with https://"),
        ('password = "s3cret"\npasword = "s3cret"', "movebank.1.pasword: Extra inputs"),
    ],
)
def test_a_bad_feeds_file_is_refused_without_showing_a_password(tmp_path, more, cause):
    (tmp_path / "feeds.toml").write_text(f'[[movebank]]\npopulation = "a"\nstudy = 1\nusername = "ann"\n{more}')
    with pytest.raises(InputError, match=cause) as refusal:
        load_file(settings.Feeds, tmp_path / "feeds.toml")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n"])
def test_an_answer_that_never_ends_is_given_up(start):
    def drip(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            while not threading.Event().wait(0.01):
                connection.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        with pytest.raises(RemoteError, match="has not finished its answer"), http.client(within_s=0.2) as client:
            client.get(f"http://127.0.0.1:{listener.getsockname()[1]}")
