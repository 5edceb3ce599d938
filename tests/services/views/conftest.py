import pytest

from tests.support.browser import DESKTOP, PHONE, chromium, tab


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def screen(request, browser):
    with tab(browser, **request.param) as opened:
        yield opened
