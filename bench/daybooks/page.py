"""What `daybook graph --html` costs for 5,000 notes, and how soon its page answers a key."""

import ctypes
import os
import shutil
import statistics
import subprocess
from itertools import cycle
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from daybooks import Daybook, docstrings, generated, installed

_NOTES = 5000
_TARGET_MS = 50
_QUERIES = ("the value of", '"is not" file', "return a string", "t7/n", "nowhere")
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
# The window hears the input after the page has dealt with it, and asking for a height forces the
# layout. A timer that is set in an animation frame runs once that frame has been painted.
_STOPWATCH = """
addEventListener("keydown", (event) => {
  window.timing = new Promise((resolve) => {
    addEventListener("input", () => {
      document.body.offsetHeight;
      const laidOut = performance.now() - event.timeStamp;
      const finish = () => resolve([laidOut, performance.now() - event.timeStamp]);
      requestAnimationFrame(() => setTimeout(finish));
    }, { once: true });
  });
}, true);
"""


def leave_the_network() -> None:
    """Move this process to a network that has only loopback, so that Chromium reaches nothing."""
    user = os.getuid()
    flags = _CLONE_NEWNET if user == 0 else _CLONE_NEWNET | _CLONE_NEWUSER
    if ctypes.CDLL(None).unshare(flags):
        raise SystemExit("This needs the right to make a network namespace.")
    if user != 0:
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SystemExit(f"This needs {name}, from Debian's chromium and chromium-driver.")
    return path


def chromium(home: Path) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,900"):
        options.add_argument(flag)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    service = webdriver.ChromeService(program("chromedriver"), env=environment)
    return webdriver.Chrome(options, service)


def processor_ms(browser: webdriver.Chrome) -> float:
    """Return the processor time so far of script, style and layout, which load changes little."""
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    names = ("ScriptDuration", "RecalcStyleDuration", "LayoutDuration")
    return 1000 * float(sum(each["value"] for each in metrics if each["name"] in names))


def time_keys(browser: webdriver.Chrome, name: str, address: str) -> None:
    """Type each query and delete it again, one key at a time."""
    browser.get("about:blank")
    browser.get(address)
    loaded = browser.execute_script("return performance.getEntriesByType('navigation')[0].duration")
    print(f"{name}: opens in {loaded:.0f} ms", flush=True)
    browser.execute_script(_STOPWATCH)
    box = browser.find_element(By.ID, "query")
    browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    timings = []
    costs = []
    for query in _QUERIES:
        for key in query + Keys.BACKSPACE * len(query):
            before = processor_ms(browser)
            box.send_keys(key)
            timings.append(browser.execute_script("return window.timing"))
            costs.append(processor_ms(browser) - before)
    browser.execute_cdp_cmd("Performance.disable", {})
    show(f"{name}: processor time of a key's script and layout", costs)
    show(f"{name}: from a key to the layout", [each[0] for each in timings], _TARGET_MS)
    show(f"{name}: from a key to the painted frame", [each[1] for each in timings])


def show(name: str, times: list[float], target: int | None = None) -> None:
    high = statistics.quantiles(times, n=20)[-1]
    line = f"{name}: median {statistics.median(times):.0f} ms, 95th percentile {high:.0f} ms"
    line += f", slowest of {len(times)} keys {max(times):.0f} ms"
    if target is not None:
        line += f"; {'within' if high <= target else 'MISSES'} the target of {target} ms"
    print(line, flush=True)


def time_writing(daybook: Daybook, name: str) -> None:
    """Add up the processor time of the command and of the broker."""
    status = Path(f"/proc/{daybook.json('doctor')['broker_pid']}/stat")

    def seconds() -> float:
        ticks = sum(map(int, status.read_text().rpartition(")")[2].split()[11:13]))
        own = os.times()
        return ticks / os.sysconf("SC_CLK_TCK") + own.children_user + own.children_system

    costs = []
    for _ in range(5):
        before = seconds()
        daybook.json("graph", "--html", "page.html")
        costs.append(seconds() - before)
    print(f"writing the page, {name}: {statistics.median(costs):.2f} s of CPU", flush=True)


def main() -> None:
    with installed() as daybook:
        texts = (rest[:600] for _first, rest in cycle(docstrings()))
        daybook.write(note | {"body": next(texts)} for note in generated(range(_NOTES)))
        time_writing(daybook, "with docstrings as the notes' Markdown")
    with installed() as daybook:
        leave_the_network()
        daybook.write(generated(range(_NOTES)))
        time_writing(daybook, "with plain notes")
        page = Path(daybook.json("graph", "--html", "page.html")["file"])
        print(f"{_NOTES:,} notes make a page of {page.stat().st_size / 1e6:.1f} MB", flush=True)
        with chromium(daybook.home) as browser:
            time_keys(browser, "list", page.as_uri())
            time_keys(browser, "map", f"{page.as_uri()}#?view=map")


if __name__ == "__main__":
    main()
