"""Stand-ins for the facts that the capturing host recorded of itself. Numbers stay, and each text is replaced."""

import re
from contextlib import suppress
from ipaddress import ip_interface

from msgspec.structs import replace

from ..capture import host_facts
from ..capture.live_events import LinkDown
from ..wire.primitives import ip_text
from .addresses import Addresses
from .names import Names

#: The variables that stay, and the form that the value must have for that. Any other value is taken for a name.
_HARMLESS_VALUES = {
    "ROS_DISTRO": "foxy|galactic|humble|iron|jazzy|kilted|lyrical|rolling",
    "ROS_DOMAIN_ID": r"\d{0,3}",
    "RMW_IMPLEMENTATION": "rmw_(fastrtps_cpp|fastrtps_dynamic_cpp|cyclonedds_cpp|connextdds|gurumdds_cpp|zenoh_cpp)",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF|LOCALHOST|SUBNET|SYSTEM_DEFAULT",
    "ROS_LOCALHOST_ONLY": "[01]",
}
#: In a list of servers: an IPv4 address, a port, or else a name.
_SERVER_PART = re.compile(r"(?P<address>\d+\.\d+\.\d+\.\d+)|(?P<port>:\d{1,5}(?=;|$))|[^;:]+")


class HostRewriter:
    def __init__(self, addresses: Addresses, names: Names) -> None:
        self._addresses, self._names = addresses, names
        self._users: dict[int, int] = {}

    def fact(self, fact: host_facts.Fact) -> host_facts.Fact:
        match fact:
            case host_facts.InterfaceFact():
                addresses, groups = tuple(map(self._address, fact.addresses)), tuple(map(self._address, fact.groups))
                return replace(fact, name=self._name(fact.name), addresses=addresses, groups=groups)
            case host_facts.RoutesFact():
                return replace(fact, routes=tuple(map(self._route, fact.routes)))
            case host_facts.LimitsFact():
                return replace(fact, sysctls={n: value for n, value in fact.sysctls.items() if n in host_facts.SYSCTLS})
            case host_facts.ProcessFact():
                variables = fact.variables and {
                    name: self._value(name, value)
                    for name, value in fact.variables.items()
                    if name in host_facts.VARIABLES
                }
                xml_file = fact.xml_file and self._name(fact.xml_file)
                return replace(fact, name=self._name(fact.name), variables=variables, xml_file=xml_file)
            case host_facts.SocketFact():
                return replace(fact, address=self._address(fact.address))
            case host_facts.ShmFilesFact():
                user = fact.user and self._users.setdefault(fact.user, 1000 + len(self._users))
                return replace(fact, user=user)
            case (
                host_facts.ReassemblyFact()
                | host_facts.ArrivalsFact()
                | host_facts.KernelFact()
                | host_facts.ShmUseFact()
                | host_facts.ShmPortFact()
                | host_facts.ShmLossFact()
                | host_facts.ShmSamplerFact()
            ):
                return fact

    def link_down(self, down: LinkDown) -> LinkDown:
        return replace(down, interface=self._name(down.interface))

    def _name(self, name: str) -> str:
        return self._names.plain(name.encode()).decode(errors="replace")

    def _address(self, text: str) -> str:
        """The length of a mask stays. Text that is no address is dropped."""
        with suppress(ValueError):
            address = ip_interface(text)
            stand_in = ip_text(self._addresses.ip(address.packed))
            return f"{stand_in}/{address.network.prefixlen}" if "/" in text else stand_in
        return ""

    def _route(self, route: host_facts.Route) -> host_facts.Route:
        destination = self._address(route.destination)
        return host_facts.Route(
            destination and str(ip_interface(destination).network),
            self._name(route.interface),
            route.gateway and self._address(route.gateway),
            route.metric,
        )

    def _value(self, name: str, value: str) -> str:
        if name in _HARMLESS_VALUES:
            return value if re.fullmatch(_HARMLESS_VALUES[name], value) else self._name(value)
        return _SERVER_PART.sub(self._server_part, value)

    def _server_part(self, part: re.Match[str]) -> str:
        return self._address(part[0]) if part["address"] else part["port"] or self._name(part[0])
