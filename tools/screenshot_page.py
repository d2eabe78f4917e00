"""Makes docs/images/page.png, the picture of the report page, from a ROS 2 driver that crashes. Needs Chromium."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from browser import running  # noqa: E402

CAPTURE = "captures/ros2/kill9-respawn.pcap.zst"
WIDTH = 1200

with tempfile.TemporaryDirectory() as folder, running("chromium") as browser:
    page = Path(folder, "report.html")
    subprocess.run([sys.executable, "-m", "rtpslens", "analyze", CAPTURE, "-o", page], cwd=ROOT, check=True)
    tab = browser.new_page(viewport={"width": WIDTH, "height": 800})
    tab.goto(page.as_uri())
    tab.click("#finding-0 > summary")
    tab.mouse.move(0, 0)
    shown = {"x": 0, "y": 0, "width": WIDTH, "height": tab.locator("#nodes").bounding_box()["y"]}
    tab.screenshot(path=ROOT / "docs/images/page.png", full_page=True, clip=shown)
