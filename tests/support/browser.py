"""Headless browsers, for the report page's tests and its picture."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAMS = {
    "chromium": shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome"),
    "firefox": shutil.which("firefox-esr") or shutil.which("firefox"),
}
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
#: The channel `moz-firefox` drives an ordinary Firefox through WebDriver BiDi, instead of Playwright's own build.
_OPTIONS = {"chromium": {"args": _QUIET}, "firefox": {"channel": "moz-firefox"}}


@contextmanager
def running(name):
    with (
        sync_playwright() as playwright,
        playwright[name].launch(executable_path=PROGRAMS[name], **_OPTIONS[name]) as browser,
    ):
        yield browser
