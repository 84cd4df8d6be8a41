"""Chromium and Firefox behind one small interface. Neither may download or report anything."""

import os
import shutil
from base64 import b64decode
from io import BytesIO

from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

_CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--hide-scrollbars"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
}
# The page's policy blocks every request, so one that is tried shows as a violation.
_WATCH = """() => {
  window.trouble = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(kind, (it) => trouble.push(`${kind}: ${it.message ?? it.reason ?? it.blockedURI}`));
  }
}"""


def programs(name):
    """The browser and its driver, either of which is None if it is not installed."""
    if name == "chromium":
        return shutil.which("chromium"), shutil.which("chromedriver")
    return shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")


def _start(name):
    # With the driver's path given, Selenium does not run its manager, which would look for one online.
    program, driver = programs(name)
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = program
    if name == "chromium":
        for flag in _CHROMIUM_FLAGS + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
            options.add_argument(flag)
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options.add_argument("-headless")
    options.enable_bidi = True
    for preference, value in _FIREFOX_PREFERENCES.items():
        options.set_preference(preference, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


class Browser:
    def __init__(self, name):
        self.driver, self._is_chromium = _start(name), name == "chromium"
        if self._is_chromium:  # Its own protocol, since a BiDi session with it takes ten seconds to close.
            self.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": f"({_WATCH})()"})
        else:
            self.driver.script.add_preload_script(_WATCH)

    def open(self, file, width=1240, height=900):
        size = {"width": width, "height": height}
        if self._is_chromium:
            screen = size | {"deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        else:
            self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport=size)
        self.driver.get(file.as_uri())
        return self.settled()

    def settled(self):
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: self.all("main[aria-busy=false]", "1"))
        return self

    def run(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def all(self, selector, value="it.innerText"):
        """The value of each element that matches and can be seen."""
        found = "[...document.querySelectorAll(arguments[0])].filter(it => it.checkVisibility())"
        return self.run(f"{found}.map(it => {value})", selector)

    def find(self, selector, text=None):
        """The first element that matches, away from the bar at the top of the window."""
        found = self.driver.find_elements(By.CSS_SELECTOR, selector)
        element = next(it for it in found if text is None or it.text.strip(" ↑↓") == text)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def rows(self, table):
        """The lines of each cell of each row that can be seen."""
        return self.all(f"#{table} tbody tr", "[...it.cells].map(cell => cell.innerText.trim().split('\\n'))")

    def trouble(self):
        return self.run("[...trouble, ...performance.getEntriesByType('resource').map(it => it.name)]")

    def pdf(self):
        paper = PrintOptions()
        paper.set_page_size(PrintOptions.A4)
        paper.shrink_to_fit = False
        return b64decode(self.driver.print_page(paper))

    def printed(self):
        """The text of each sheet of A4."""
        return [sheet.extract_text() for sheet in PdfReader(BytesIO(self.pdf())).pages]
