"""What the `rtps` fixture gives a test."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from . import api
from .capture import Input, source_of
from .common.files import replaced
from .common.terminal import printable
from .gate.cases import Gate
from .gate.settings import find_settings
from .report.records import Report
from .rules import Severity
from .wire import PortMapping

_Path = str | os.PathLike[str]


class Sniffer:
    """It listens from the moment that it is made, in a thread."""

    def __init__(self, interfaces: tuple[str, ...], write: _Path | None, mapping: PortMapping | None) -> None:
        from .capture.live import Live

        self._live = Live(interfaces, write=write)
        pool = ThreadPoolExecutor(1)
        self._running = pool.submit(api.Analysis([self._live], mapping).run)
        pool.shutdown(wait=False)

    def finish(self) -> api.Analysis:
        self._live.stop()
        return self._running.result()

    def stop(self) -> Report:
        return self.finish().report()


class Lens:
    analyze = staticmethod(api.analyze)

    def __init__(self, root: Path, update: bool) -> None:
        self._root, self._update = root, update
        self._sniffers: list[Sniffer] = []

    def sniff(self, *interfaces: str, write: _Path | None = None, port_mapping: PortMapping | None = None) -> Sniffer:
        """Listen, by default on every interface, until `stop`, `check` or the end of the test."""
        self._sniffers.append(Sniffer(interfaces or ("any",), write, port_mapping))
        return self._sniffers[-1]

    def check(
        self,
        capture: "Input | Sniffer",
        *,
        baseline: _Path | None = None,
        fail_on: Severity | None = None,
        port_mapping: PortMapping | None = None,
    ) -> Report:
        """Fail the test where `rtpslens check` would fail."""
        __tracebackhide__ = True
        settings, path = find_settings(self._root), Path(baseline) if baseline else None
        gate = Gate(replace(settings, fail_on=fail_on or settings.fail_on), path, self._update)
        analysis = (
            capture.finish() if isinstance(capture, Sniffer) else api.Analysis([source_of(capture)], port_mapping).run()
        )
        case, text = gate.judge(analysis.timeline.sources[0].name, analysis, analysis.system())
        if path and text:
            with replaced(path, make_folder=True) as file:
                file.write(text)
        if case.failures:
            raise AssertionError("\n".join(map(printable, [f"rtpslens check of {case.name}:", *case.failures])))
        return analysis.report()

    def close(self) -> None:
        for sniffer in self._sniffers:
            sniffer.finish()
