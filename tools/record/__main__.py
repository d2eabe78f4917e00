"""Record scenarios with real DDS programs, between network namespaces.

    sudo python tools/record FOLDER [SCENARIO...]

Needs PyPI's `cyclonedds`, and iproute2, nftables, tcpdump, ping and zstd.
"""

import subprocess
import sys
from pathlib import Path

from lab import Lab
from scenarios import SCENARIOS

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:] or SCENARIOS:
    print(f"{name}: {SCENARIOS[name].__doc__}", flush=True)
    lab = Lab(folder / f"{name}.pcap")
    try:
        SCENARIOS[name](lab)
        lab.finish()
    finally:
        lab.close()
    subprocess.run(["zstd", "-19", "--quiet", "--force", "--rm", lab.output], check=True)
