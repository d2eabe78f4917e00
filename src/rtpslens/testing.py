"""What the `rtps` fixture gives a test."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from . import api
from .capture import Input, source_of
from .common.files import FileName, Inputs, replaced
from .common.terminal import printable
from .gate.cases import Gate
from .gate.settings import find_settings, read_settings
from .report.linked import Report
from .rules import Severity
from .wire import PortMapping

if TYPE_CHECKING:
    from .capture.live import Live


class Sniffer:
    """Listens in a thread, from the moment that it is made."""

    def __init__(self, live: "Live", mapping: PortMapping | None) -> None:
        self._live = live
        pool = ThreadPoolExecutor(1)
        self._running = pool.submit(api.Analysis([live], mapping).run)
        pool.shutdown(wait=False)

    def wait(self) -> api.Analysis:
        return self._running.result()

    def finish(self) -> api.Analysis:
        self._live.stop()
        return self.wait()

    def stop(self) -> Report:
        return self.finish().linked_report()


class Lens:
    analyze = staticmethod(api.analyze)

    def __init__(self, root: Path, update: bool) -> None:
        self._root, self._update = root, update
        self._sniffers: list[Sniffer] = []

    def sniff(
        self,
        *interfaces: str,
        write: FileName | None = None,
        port_mapping: PortMapping | None = None,
        ask: bool = False,
    ) -> Sniffer:
        """Listen, by default on every interface, until `stop`, `check` or the end of the test."""
        from .live import open_live

        live = open_live(interfaces or ("any",), write=write, mapping=port_mapping, ask=ask)
        self._sniffers.append(Sniffer(live, port_mapping))
        return self._sniffers[-1]

    def run(
        self,
        command: str | Sequence[str],
        *interfaces: str,
        duration: float | None = None,
        write: FileName | None = None,
        port_mapping: PortMapping | None = None,
        keep_transports: bool = False,
    ) -> Sniffer:
        """Run a command as `--run` does, by default in a private network, until it exits or `duration` has passed."""
        from .live import open_live

        live = open_live(
            interfaces,
            run=command,
            duration=duration,
            write=write,
            mapping=port_mapping,
            keep_transports=keep_transports,
        )
        self._sniffers.append(sniffer := Sniffer(live, port_mapping))
        sniffer.wait()
        return sniffer

    def check(
        self,
        capture: "Input | Sniffer",
        *,
        baseline: FileName | None = None,
        fail_on: Severity | None = None,
        port_mapping: PortMapping | None = None,
    ) -> Report:
        """Fail the test where `rtpslens check` would not pass."""
        __tracebackhide__ = True
        settings, path = read_settings(find_settings(self._root)), Path(baseline) if baseline else None
        gate = Gate(replace(settings, fail_on=fail_on or settings.fail_on), path, self._update)
        analysis = (
            capture.finish() if isinstance(capture, Sniffer) else api.Analysis([source_of(capture)], port_mapping).run()
        )
        case, text = gate.judge(analysis.timeline.sources[0].name, analysis)
        if path and text:
            inputs = Inputs((capture,) if isinstance(capture, str | os.PathLike) else ())
            with replaced(path, inputs, make_folder=True) as file:
                file.write(text)
        if case.failures:
            raise AssertionError("\n".join(map(printable, [f"rtpslens check of {case.name}:", *case.failures])))
        return analysis.linked_report()

    def close(self) -> None:
        for sniffer in self._sniffers:
            sniffer.finish()
