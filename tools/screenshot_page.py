"""Makes docs/images/page.png, the README's picture of the report page, from a simulated robot. Needs Chromium."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from browser import chromium  # noqa: E402
from recordings import pcap  # noqa: E402
from simulation import Network, fast_prefix  # noqa: E402

WIDTH = 1200
ROBOT, BASE = "192.168.1.20", "192.168.1.5"


def scene():
    """A reader that asks too much, a driver that crashes and comes back, and a tool that reuses its id."""
    network = Network()

    def node(name, address, index, *prefix):
        return network.participant(address, name=name, index=index, prefix=fast_prefix(address, *prefix), lease=5)

    lidar, camera = node("lidar", ROBOT, 0, 812).live(0, 30), node("camera", ROBOT, 1, 840).live(0, 9)
    planner, viewer = node("planner", BASE, 0, 4107).live(0, 30), node("viewer", BASE, 1, 4180).live(1, 30)
    restarted = node("camera", ROBOT, 1, 977).live(17, 30)
    for use in range(2):
        node("probe", BASE, 2, 4180, 1, use).live(4 + use * 9, 11 + use * 9).dispose(11 + use * 9)
    for time, writer, reader, entity, topic in (
        (2, lidar, planner, 0x100, "rt/scan"),
        (2, lidar, viewer, 0x200, "rt/points"),
        (2, camera, viewer, 0x300, "rt/image"),
        (18, restarted, None, 0x300, "rt/image"),
    ):
        writer.endpoint(time, entity | 3, topic, to=reader or viewer, reliable=False)
        if reader:
            reader.endpoint(time, entity | 4, topic, to=writer, reliable=topic == "rt/scan")
    return network


with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    Path(folder, "robot.pcap").write_bytes(pcap(scene().capture()))
    arguments = ["analyze", "robot.pcap", "--format", "html", "-o", "report.html"]
    subprocess.run([sys.executable, "-m", "rtpslens", *arguments], cwd=folder, check=True)
    tab = browser.new_page(viewport={"width": WIDTH, "height": 800})
    tab.goto(Path(folder, "report.html").as_uri())
    tab.click("#finding-0 > summary")
    tab.mouse.move(0, 0)
    shown = {"x": 0, "y": 0, "width": WIDTH, "height": tab.locator("#traffic").bounding_box()["y"]}
    tab.screenshot(path=ROOT / "docs/images/page.png", full_page=True, clip=shown)
