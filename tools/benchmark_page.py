"""Times the report page on a simulated fleet: writing it, loading it in Chromium, and using it."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))

from browser import running
from fleet import fleet
from recordings import pcap

RUNS = 5
#: Each is timed in the page, up to the end of the layout that it causes.
ACTIONS = {
    "sort endpoints": "document.querySelector('#endpoints th button').click()",
    "search endpoints": """const input = document.querySelector('#endpoints input');
        input.value = 'arm'; input.dispatchEvent(new Event('input'))""",
    "open a participant": "document.querySelector('#participants td a').click()",
}


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "rtpslens", "analyze", *arguments], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def browsed(browser, output):
    with browser.new_page() as tab:
        start = time.perf_counter()
        tab.goto(output.as_uri())
        seconds = {"load": time.perf_counter() - start}
        for name, action in ACTIONS.items():
            timed = f"const t = performance.now(); {action}; document.body.offsetHeight; return performance.now() - t"
            seconds[name] = tab.evaluate(f"() => {{ {timed} }}") / 1000
    return seconds


with tempfile.TemporaryDirectory() as folder, running("chromium") as browser:
    capture, output = Path(folder, "fleet.pcap"), Path(folder, "report")
    for robots in (1, 50):
        capture.write_bytes(pcap(fleet(robots).capture()))
        print(f"{robots * 10} participants, {robots * 100} endpoints; the median of {RUNS} runs")
        for form in ("text", "html"):
            output = output.with_suffix(f".{form}")
            seconds = statistics.median(cpu_seconds(capture, "--format", form, "-o", output) for _ in range(RUNS))
            print(f"  write {form:14}{seconds:7.3f} s of CPU, {output.stat().st_size / 1e6:.2f} MB")
        runs = [browsed(browser, output) for _ in range(RUNS)]
        for name in runs[0]:
            print(f"  {name:20}{statistics.median(run[name] for run in runs):7.3f} s")
