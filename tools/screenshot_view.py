"""Makes the README's picture of `rtpslens view`; with options, a picture of any capture after any keys."""

import argparse
import asyncio
import re
from contextlib import closing
from pathlib import Path

from rtpslens.tui.app import Inspector
from rtpslens.tui.recording import Recording

ROOT = Path(__file__).parent.parent
KEYS = "6 down down right s r e s e t _ o d o m enter right enter"


async def picture(recording: Recording, size: tuple[int, int], keys: list[str], theme: str, title: str) -> str:
    app = Inspector(recording)
    app.theme = theme
    async with app.run_test(size=size) as pilot:
        while recording.is_reading and not recording.failure:
            await pilot.pause(0.1)
        for key in keys:
            await pilot.pause(0.15)
            await pilot.press(key)
        await pilot.pause(0.5)
        return app.export_screenshot(title=title, simplify=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", nargs="?", type=Path, default=ROOT / "captures" / "ros2" / "service-never.pcap.zst")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs" / "images" / "view.svg")
    parser.add_argument("--size", default="150x40")
    parser.add_argument("--keys", default=KEYS, help="by their names in Textual, with spaces between")
    parser.add_argument("--theme", default="textual-dark")
    options = parser.parse_args()
    columns, lines = map(int, options.size.split("x"))
    title = f"rtpslens view {options.capture.name}"
    with closing(Recording([options.capture])) as recording:
        svg = asyncio.run(picture(recording, (columns, lines), options.keys.split(), options.theme, title))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S))  # it would fetch a font


if __name__ == "__main__":
    main()
