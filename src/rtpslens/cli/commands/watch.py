from contextlib import ExitStack, closing
from pathlib import Path

import click
import msgspec

from ...capture import Source, source_of
from ...common.signals import on_interrupt
from ...errors import InputError
from ...gate.settings import find_settings, read_settings
from ...watch.events import Event
from ...watch.memory import collecting_by_hand, prepare_for_sniffing
from ...watch.watcher import Watcher
from .. import options
from ..output import note, written
from ..traffic import Traffic, end_standard_input, traffic_options

_MEGABYTES = click.IntRange(1, 10**9)


@click.command()
@click.option("--save", metavar="DIR", type=options.PATH, help="Save the packets around each event in this folder.")
@click.option("--save-limit", metavar="MB", type=_MEGABYTES, default=1000, help="Of all those files.  [default: 1000]")
@click.option("--buffer", metavar="MB", type=_MEGABYTES, default=32, help="Memory for the last 30 s.  [default: 32]")
@click.option("--exec", "hook", metavar="COMMAND", help="Run this for each event, with its JSON on standard input.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics, on loopback unless a host is given.")
@click.option("--baseline", metavar="FILE", type=options.PATH, help="Report each change from this baseline of check.")
@click.option(
    "--config", metavar="FILE", type=options.PATH, help="Settings, instead of rtpslens.toml or pyproject.toml."
)
@options.form()
@traffic_options
def command(
    traffic: Traffic,
    save: Path | None,
    save_limit: int,
    buffer: int,
    hook: str | None,
    metrics: str | None,
    baseline: Path | None,
    config: Path | None,
    form: str,
) -> None:
    """Run for days, with an event for each fault as it begins and ends.

    Given a file, it prints the events that it would have printed live.

    \b
    Examples:
      rtpslens watch -i any --save faults/
      rtpslens watch -i eth0 --ask --metrics 9464 --exec 'logger -t dds'
      rtpslens watch robot.pcap --format json
    """
    if traffic.span:
        raise InputError("watch reads a capture from its start; cut it first, with `rtpslens export --from --to`")
    watcher = Watcher(read_settings(config or find_settings(Path.cwd())), baseline, traffic.mapping, note)
    with ExitStack() as stack:
        output, is_live, hooks = stack.enter_context(written(None)), bool(traffic.interfaces), None
        if metrics is not None:
            from ...watch.metrics import Metrics

            watcher.metrics = stack.enter_context(closing(Metrics(metrics)))
        if hook is not None:
            from ...watch.hooks import Hooks

            hooks = stack.enter_context(closing(Hooks(hook, note)))
        if save:
            from ...watch.saving import Saver

            saver = Saver(save, save_limit * 10**6, buffer * 10**6, note, waits=not traffic.is_stream)
            watcher.saver = stack.enter_context(closing(saver))
        if watcher.metrics:
            watcher.metrics.own_totals["save_failures_total"] = lambda: watcher.saver.failures if watcher.saver else 0
            watcher.metrics.own_totals["exec_failures_total"] = lambda: hooks.failures if hooks else 0

        def emit(event: Event) -> None:
            line = msgspec.json.encode(event)
            if hooks:
                hooks.submit(line, watcher.saver.written() if watcher.saver else None)
            output.buffer.write(line + b"\n") if form == "json" else print(event.text, file=output)  # type: ignore[attr-defined]
            output.flush()

        if is_live:
            live = traffic.live(unnamed=lambda: watcher.unnamed)
            prepare_for_sniffing()
            live.idle = watcher.idle
            sources: list[Source] = [live]
            stack.enter_context(on_interrupt(live.stop))
            note(f"Listening on {live.name}. Ctrl-C ends it.")
        else:
            sources = [source_of(capture) for capture in traffic.captures]
            if traffic.captures == ("-",):
                stack.enter_context(on_interrupt(end_standard_input))
        stack.enter_context(collecting_by_hand())
        timeline = watcher.run(sources, emit, traffic.count)
        for number, source in enumerate(timeline.sources):
            if problem := timeline.problem(number):
                if is_live:  # so that a service manager starts the watch again
                    raise InputError(f"{source.name} {problem}")
                note(f"{source.name} {problem}")
