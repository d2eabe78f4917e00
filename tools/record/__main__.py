"""Record scenarios with real DDS programs, between network namespaces.

    sudo ROS_PYTHON=/path/to/python python tools/record FOLDER [SCENARIO...]

Needs PyPI's `cyclonedds`, and iproute2, nftables, tcpdump, ping and zstd. The scenarios with ROS 2 nodes need
ROS_PYTHON, an interpreter that has rclpy on Fast DDS. Those with a delay need vde-switch and vde-wirefilter.
Those that are not in `scenarios.py` also get a file with their outcome.
"""

import json
import subprocess
import sys
from pathlib import Path

import calls  # noqa: F401 (it adds its recipes to SITUATIONS)
import executors  # noqa: F401 (it adds its recipes to SITUATIONS)
import own_host  # noqa: F401 (it adds its recipes to SITUATIONS)
import silences  # noqa: F401 (it adds its recipes to SITUATIONS)
import surveyed  # noqa: F401 (it adds its recipes to SITUATIONS)
from lab import Lab
from scenarios import SCENARIOS
from situations import SITUATIONS

RECIPES = SCENARIOS | SITUATIONS
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:] or RECIPES:
    about = " ".join(RECIPES[name].__doc__.split())
    lab = Lab(folder / f"{name}.pcap")
    try:
        expected = RECIPES[name](lab)
        said = lab.finish()
    finally:
        lab.close()
    print(f"{name}: {about}", *said, sep="\n  ", flush=True)
    if expected:
        outcome = {"about": about, "programs_reported": said, **expected._asdict()}
        (folder / f"{name}.outcome.json").write_text(json.dumps(outcome, indent=1) + "\n")
    subprocess.run(["zstd", "-19", "--quiet", "--force", "--rm", *lab.sniffers], check=True)
