from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import asdict

from ...errors import InputError
from ...lookup import plans
from ...lookup.config import only_mapping, read_profiles
from ...lookup.firewall import firewall_rules
from ...lookup.profiles import Profile
from ...wire.ports import MAX_PORT, PORT_KINDS, PortMapping
from .. import options
from ..answers import answer

_READER_PORTS = "UDP {} is for Fast DDS readers with a port of their own. Without it, ROS 2 loses node names."
_CYCLONE_DEFAULT = (
    "By default Cyclone lets the kernel pick its unicast ports, and these rules would block it. "
    "Set its Discovery/ParticipantIndex to auto."
)


@click.command()
@click.argument("port", required=False, type=click.IntRange(1, MAX_PORT))
@options.form()
@click.option("-d", "--domain", metavar="N", type=click.IntRange(0), help="Default: the file's, ROS_DOMAIN_ID, or 0.")
@click.option("--index", metavar="N", type=click.IntRange(0), help="One participant index.")
@click.option("--participants", metavar="N", type=click.IntRange(1), help="This many on a host: indices 0 to N-1.")
@click.option(
    "--peer-range", metavar="N", type=click.IntRange(1), help="Show what an initial peer of this range probes."
)
@options.mapping_sources
@click.option("--profile", "name", metavar="NAME", help="The participant profile in Fast DDS's XML.")
@click.option("--capture", "captures", metavar="FILE", multiple=True, help="Use the ports announced here. Repeatable.")
@click.option("--firewall", type=click.Choice(["nftables", "iptables", "ufw"]), help="Print rules that open the ports.")
@click.option("--ipv6", is_flag=True, help="Add the rules that IPv6 needs.")
def command(
    port: int | None,
    form: str,
    domain: int | None,
    index: int | None,
    participants: int | None,
    peer_range: int | None,
    port_mapping: str | None,
    dds_config: Path | None,
    name: str | None,
    captures: tuple[str, ...],
    firewall: str | None,
    ipv6: bool,
) -> None:
    """List a domain's ports, say what a port means, or print firewall rules.

    \b
    Examples:
      rtpslens ports --domain 0 --index 3
      rtpslens ports 7416
      rtpslens ports --domain 42 --participants 8 --peer-range 4
      rtpslens ports --dds-config cyclonedds.xml --firewall nftables
      rtpslens ports --capture robot.pcap --firewall ufw
    """
    _at_most_one({"PORT": port, "--capture": captures or None, "--index": index, "--participants": participants})
    _at_most_one({"PORT": port, "--capture": captures or None, "--peer-range": peer_range})
    _at_most_one({"PORT": port, "--firewall": firewall})
    if name is not None and not dds_config:
        raise InputError("--profile needs --dds-config FILE")
    profiles = read_profiles(dds_config, domain, name) if dds_config else [Profile(domain=domain)]
    for profile in profiles:
        profile.mapping = PortMapping.parse(port_mapping or "", profile.mapping)
        profile.peer_range = peer_range or profile.peer_range
        if index is not None or participants:
            profile.indices = range(participants or 0) if index is None else range(index, index + 1)
        elif not dds_config and not firewall:
            profile.indices = range(1)
    if port:
        _explain(form, port, profiles)
        return
    if captures:
        plan = _announced(captures, only_mapping(profiles, dds_config or ""), domain)
    else:
        plan = plans.plan_of(profiles)
    plan.ipv6 |= ipv6
    if firewall:
        rules = firewall_rules(plan, firewall)
        if plan.reader_unicast:
            plan.notes.append(_READER_PORTS.format(*plans.spans(plan.reader_unicast)))
        if not dds_config and not captures:
            plan.notes.append(_CYCLONE_DEFAULT)
        answer(form, asdict(plan) | {"rules": rules}, rules, plan.notes)
    else:
        obstacles = [f"No fixed list of ports can work, because {obstacle}." for obstacle in plan.obstacles]
        answer(form, plan, _table(plan), obstacles + plan.notes)


def _at_most_one(given: dict[str, object]) -> None:
    if len(names := [name for name, value in given.items() if value is not None]) > 1:
        raise InputError(f"give {names[0]} or {names[1]}, not both")


def _announced(captures: tuple[str, ...], mapping: PortMapping, domain: int | None) -> plans.Plan:
    from ...lookup.announced import announced_plan
    from ..traffic import Traffic

    return announced_plan(Traffic(captures=captures, mapping=mapping).analyzed().system(), domain)


def _explain(form: str, port: int, profiles: list[Profile]) -> None:
    mappings = dict.fromkeys(profile.mapping for profile in profiles)
    meanings = [meaning for mapping in mappings for meaning in plans.meanings(port, mapping)]
    uses = list(dict.fromkeys(use for mapping in mappings for use in plans.vendor_uses(port, mapping)))
    notes = plans.ephemeral_notes([port])
    only = asdict(meanings[0]) if len(meanings) == 1 else dict.fromkeys(plans.Meaning.__struct_fields__)
    lines = [
        f"{port}: domain {it.domain}, {it.kind.replace('_', ' ')}" + ("" if it.index is None else f", index {it.index}")
        for it in meanings
    ]
    lines += [f"{port}: {use}" for use in uses]
    value = {
        "port": port,
        **only,
        "meanings": meanings,
        "notes": [*(f"Used by a vendor: {use}." for use in uses), *notes],
    }
    answer(form, value, lines or [f"{port}: no domain uses it under this port mapping"], notes)


def _table(plan: plans.Plan) -> Iterator[str]:
    rows = {"domain": plan.domains, "participant index": plan.indices}
    rows |= {kind.replace("_", " "): getattr(plan, kind) for kind in PORT_KINDS}
    rows |= {"Fast DDS readers": plan.reader_unicast, "TCP": plan.tcp, "initial peer probes": plan.initial_peer_ports}
    for label, numbers in rows.items():
        if numbers:
            yield f"{label:19}  {_listing(numbers)}"
        elif "unicast" in label and plan.obstacles:
            yield f"{label:19}  picked by the kernel"


def _listing(numbers: list[int]) -> str:
    step = numbers[1] - numbers[0] if len(numbers) > 10 else 0
    if step > 1 and numbers == list(range(numbers[0], numbers[-1] + 1, step)):
        return f"{numbers[0]}, {numbers[1]}, ... {numbers[-1]}"
    return ", ".join(plans.spans(numbers) if len(numbers) > 4 else map(str, numbers))
