import re

import pytest

from namespaces import needs, two_hosts, wait_for
from ros import needs_ros, ros_nodes

DROP_ALL = "add table inet filter; add chain inet filter input { type filter hook input priority 0; policy drop; }"
CONFIG = """<CycloneDDS><Domain Id="any">
<Compatibility><ManySocketsMode>{}</ManySocketsMode></Compatibility>
<Discovery><ParticipantIndex>{}</ParticipantIndex><MaxAutoParticipantIndex>3</MaxAutoParticipantIndex>
<Ports><Base>9000</Base><ParticipantGain>4</ParticipantGain></Ports></Discovery></Domain></CycloneDDS>"""


def test_iptables_and_ufw(run):
    assert run("ports", "--participants", 2, "--firewall", "iptables").stdout.splitlines() == [
        "iptables -I INPUT -p udp -m multiport --dports 7000:7399,7410:7413 -j ACCEPT",
        "iptables -I INPUT -d 224.0.0.0/4 -p udp -m multiport --dports 7400:7401 -j ACCEPT",
        "iptables -I INPUT -p igmp -j ACCEPT",
    ]
    assert run("ports", "--firewall", "ufw").stdout.splitlines()[:2] == [
        "ufw allow in proto udp to any port 7000:7399,7410:7649 comment DDS",
        "ufw allow in proto udp to 224.0.0.0/4 port 7400:7401 comment DDS",
    ]


def test_a_rule_keeps_to_the_multiport_limit(run):
    rules = run("ports", "--participants", 20, "--port-mapping", "participant_gain=4", "--firewall", "ufw").stdout
    lists = [re.split("[,:]", ports) for ports in re.findall(r"any port (\S+)", rules)]
    assert max(map(len, lists)) <= 15 and sum(map(len, lists)) == 42


def exchange(hosts, config, seconds):
    """Whether a subscriber on one host gets samples from a publisher on the other."""
    # Behind a closed firewall Cyclone cannot wake its own threads to stop them.
    ddsperf = ["timeout", "-s", "KILL", seconds + 1, "env", f"CYCLONEDDS_URI=file://{config}", "ddsperf", "-i", 2]
    publisher = hosts[0].start(*ddsperf, "-D", seconds, "pub", "100Hz")
    output = hosts[1].run(*ddsperf, "-D", seconds, "sub").stdout
    publisher.communicate()
    assert "new (self)" in output
    return bool(re.search(r"total [1-9]", output))


@needs("nft", "ddsperf")
@pytest.mark.parametrize(("sockets", "index"), [("single", "auto"), ("none", "none")])
def test_two_hosts_that_drop_everything_else_exchange_data(run, tmp_path, sockets, index):
    config = tmp_path / "cyclonedds.xml"
    config.write_text(CONFIG.format(sockets, index))
    rules = run("ports", "--dds-config", config, "--domain", 2, "--firewall", "nftables", "--ipv6").stdout
    with two_hosts() as hosts:
        for host in hosts:
            host.run("ip", "route", "add", "224.0.0.0/4", "dev", "eth0", check=True)
            host.run("nft", DROP_ALL, check=True)
        assert not exchange(hosts, config, 1.5)
        for host in hosts:
            host.run("nft", "-f", "-", input=rules, check=True)
            assert "policy drop" in host.run("nft", "list", "ruleset").stdout
        assert exchange(hosts, config, 2.5)


@needs("nft")
@needs_ros
def test_the_rules_carry_ros_2_with_its_node_names(run):
    rules = run("ports", "--domain", 0, "--participants", 4, "--firewall", "nftables").stdout
    with two_hosts(patience=30) as hosts:
        for host in hosts:
            host.run("nft", DROP_ALL, check=True)
            host.run("nft", "-f", "-", input=rules, check=True)
        hosts[0].start_apart(*ros_nodes("talker"))
        wait_for("ready", hosts[1].start_apart(*ros_nodes("listener")).stdout)
