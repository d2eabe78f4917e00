import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtpslens
from recordings import path_of, report_of, truth_of
from rtpslens import PortMapping
from rtpslens.lookup import plans
from rtpslens.wire.ports import PORT_KINDS

CUSTOM = "base=10000,domain_gain=100,participant_gain=4"
PORTS = """<Ports><Base>9000</Base><DomainGain>100</DomainGain><ParticipantGain>4</ParticipantGain>
<MulticastMetaOffset>2</MulticastMetaOffset><UnicastMetaOffset>20</UnicastMetaOffset>
<MulticastDataOffset>3</MulticastDataOffset><UnicastDataOffset>22</UnicastDataOffset></Ports>"""
DISCOVERY = f"""<Discovery> <!-- für den Roboter: <Base>1</Base> -->
<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex> 1 </MaxAutoParticipantIndex>
{PORTS}</Discovery>"""
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
CYCLONE = f'{DECLARATION}<CycloneDDS xmlns="https://cdds.io/config"><Domain Id="5">{DISCOVERY}</Domain></CycloneDDS>'
OPENSPLICE_PARTS = f'<Domain><Id>5</Id></Domain>\n<DDSI2Service name="ddsi2">{DISCOVERY}</DDSI2Service>'
FAST_DDS = """<dds xmlns="http://www.eprosima.com"><profiles>
<transport_descriptors><transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type>
<maxInitialPeersRange>6</maxInitialPeersRange></transport_descriptor></transport_descriptors>
<participant profile_name="robot" is_default_profile="true"><domainId>5</domainId><rtps>
<userTransports><transport_id>udp</transport_id></userTransports><participantID>1</participantID>
<port><portBase>9000</portBase><domainIDGain>100</domainIDGain><participantIDGain>4</participantIDGain>
<offsetd0>2</offsetd0><offsetd1>20</offsetd1><offsetd2>3</offsetd2><offsetd3>22</offsetd3></port></rtps></participant>
<participant profile_name="server"><rtps><builtin><metatrafficUnicastLocatorList>
<locator><udpv4><port>11811</port></udpv4></locator></metatrafficUnicastLocatorList></builtin></rtps></participant>
</profiles></dds>"""
CONFIGURED = [[9502], [9503], [9520, 9524], [9522, 9526]]


@pytest.fixture
def ports(run):
    def ports(*arguments):
        result = run("ports", *arguments, "--format", "json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return ports


@pytest.fixture
def refusal(run):
    def refusal(*arguments):
        result = run("ports", *arguments)
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        return result.stderr

    return refusal


@pytest.fixture
def config(tmp_path):
    def config(text, encoding="utf-8"):
        (tmp_path / "dds.xml").write_bytes(text.encode(encoding))
        return "--dds-config", tmp_path / "dds.xml"

    return config


def four(answer):
    return [answer[kind] for kind in PORT_KINDS]


def test_the_formula(ports, run):
    assert four(ports("--domain", 0, "--index", 3)) == [[7400], [7401], [7416], [7417]]
    assert four(ports("--domain", 1, "--participants", 2)) == [[7650], [7651], [7660, 7662], [7661, 7663]]
    assert four(ports()) == [[7400], [7401], [7410], [7411]]
    assert "discovery unicast    7416\n" in run("ports", "--index", 3).stdout


def test_limits(ports, refusal):
    assert ports("--participants", 120)["user_unicast"][-1] == 7649
    assert ports("--domain", 232, "--index", 62)["user_unicast"] == [65535]
    assert "domain 1 starts at 7650; the last index is 119" in refusal("--index", 120)
    assert "past 65535; the last index is 62" in refusal("--domain", 232, "--index", 63)
    assert "past 65535; the last domain is 232" in refusal("--domain", 233)
    assert "the last index is 119" in refusal("--participants", 10**30)
    assert "not both" in refusal("--index", 0, "--participants", 2)


def test_the_ephemeral_range_gets_a_note(ports, monkeypatch):
    monkeypatch.setattr(plans, "ephemeral_range", lambda: range(32768, 61000))
    assert ports("--domain", 101)["notes"] == []
    assert "32768-60999" in ports("--domain", 102)["notes"][0]


def test_what_a_port_means(ports, run):
    assert run("ports", 7416).stdout == "7416: domain 0, discovery unicast, index 3\n"
    assert ports(10801, "--port-mapping", CUSTOM)["meanings"] == [
        {"domain": 8, "kind": "user_multicast", "index": None}
    ]
    assert ports(7405)["meanings"] == ports(80)["meanings"] == []
    assert "Discovery Server" in ports(11811)["notes"][0]


@given(st.sampled_from(["", CUSTOM, "domain_gain=4,participant_gain=400,d1=2,d3=3"]), st.data())
def test_a_port_means_what_it_was_computed_from(constants, data):
    mapping = PortMapping.parse(constants)
    domain, kind = data.draw(st.integers(0, mapping.last_domain)), data.draw(st.sampled_from(PORT_KINDS))
    index = data.draw(st.integers(0, mapping.last_index(domain))) if "unicast" in kind else None
    assert plans.meanings(mapping.port(kind, domain, index or 0), mapping) == [plans.Meaning(domain, kind, index)]


def test_what_an_initial_peer_probes(ports):
    found = ports("--peer-range", 4, "--participants", 6)
    assert found["initial_peer_ports"] == [7410, 7412, 7414, 7416]
    assert "above index 3" in found["notes"][-1]


@pytest.mark.parametrize(("name", "count"), [("healthy", 6), ("custom-ports", 3), ("participant-index-modes", 4)])
def test_computed_ports_are_the_announced_ones(ports, name, count):
    constants = ",".join(f"{key}={value}" for key, value in truth_of(name).get("port_mapping", {}).items())
    truth = {row["guid_prefix"]: row for row in truth_of(name)["participants"]}
    rows = [
        row
        for row in rtpslens.analyze(path_of(name), port_mapping=constants).participants
        if row.port_index is not None
    ]
    assert len(rows) == count
    for row in rows:
        known = truth[row.guid_prefix]
        index = known.get("port_index", row.port_index)
        computed = ports("--domain", known["domain"], "--index", index, "--port-mapping", constants)
        announced = {
            kind: sorted({int(at.rpartition(":")[2]) for at in locators if at.startswith("udp")})
            for kind, locators in row.locators.items()
            if locators
        }
        assert {"discovery_unicast", "user_unicast"} <= announced.keys()
        assert announced == {kind: computed[kind] for kind in announced}


def test_the_ports_of_a_capture(ports, refusal):
    assert four(ports("--capture", path_of("custom-ports"), "--firewall", "ufw")) == [
        [10800], [10801], [10810, 10814, 10822], [10811, 10815, 10823]
    ]  # fmt: skip
    assert ports("--capture", path_of("healthy"), "--domain", 78)["discovery_multicast"] == [26900]
    assert 11811 in ports("--capture", path_of("discovery-server"), "--firewall", "ufw")["discovery_unicast"]
    picked = refusal("--capture", path_of("participant-index-modes"), "--firewall", "nftables")
    first = min(row.guid_prefix for row in report_of("participant-index-modes").participants if row.port_index is None)
    assert f"{first} and 2 more: set Discovery/ParticipantIndex" in picked
    assert "does not show the ports of" in refusal("--capture", path_of("blind-snap-length"), "--firewall", "ufw")
    assert "listening_ports" in refusal("--capture", path_of("tcp-fastdds"), "--firewall", "ufw")
    assert ports("--capture", path_of("tcp-cyclone"), "--firewall", "ufw")["tcp"] == [7700]
    assert "no participant announcement in domain 9" in refusal("--capture", path_of("healthy"), "--domain", 9)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CYCLONE, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        ("\r\n" + CYCLONE.replace("\n", "\r\n"), "utf-8"),
        (CYCLONE.replace("<Ports>", "<c:Ports>").replace("</Ports>", "</c:Ports>").replace(" Id=", " id="), "utf-8"),
        (f'<Domain Id="any">{DISCOVERY}</Domain><Domain Id="5"/>', "utf-8"),
        (f"<CycloneDDS><Domain><Id>5</Id></Domain>{DISCOVERY}</CycloneDDS>", "utf-8"),
        (
            CYCLONE.replace('Id="5"', 'Id="1"').replace("<Ports>", "<ExternalDomainId>5</ExternalDomainId><Ports>"),
            "utf-8",
        ),
        (CYCLONE.replace('Id="5"', 'Id="${RTPSLENS_UNSET:-5}"'), "utf-8"),
        (f'<!DOCTYPE OpenSplice SYSTEM "absent.dtd">\n<OpenSplice>{OPENSPLICE_PARTS}</OpenSplice>', "utf-8"),
        (DECLARATION + OPENSPLICE_PARTS, "utf-16"),
    ],
)
def test_files_as_people_save_them(ports, config, text, encoding):
    assert four(ports(*config(text, encoding))) == CONFIGURED


def test_options_win_over_the_file(ports, config, refusal):
    assert four(ports(*config(DISCOVERY), "--domain", 5)) == CONFIGURED
    assert four(ports(*config(CYCLONE), "--port-mapping", "d0=0", "--index", 2)) == [[9500], [9503], [9528], [9530]]
    assert "configures domain 5, not 6" in refusal(*config(CYCLONE), "--domain", 6)


def test_fast_dds_profiles(ports, config, refusal):
    found = ports(*config(FAST_DDS))
    assert four(found) == [[9502], [9503], [9524], [9526]]
    assert found["initial_peer_ports"] == list(range(9520, 9544, 4))
    server = ports(*config(FAST_DDS), "--profile", "server")
    assert (server["discovery_unicast"], server["user_unicast"]) == ([11811], list(range(7411, 7650, 2)))
    assert "does not define transport 'udp'" in str(ports(*config(FAST_DDS.replace(">udp<", ">other<", 1)))["notes"])
    assert "it has robot, server" in refusal(*config(FAST_DDS), "--profile", "base")


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("<OpenSplice><DDSI2Service/></OpenSplice>", range(10)),
        ("<CycloneDDS><Discovery><ParticipantIndex>auto</ParticipantIndex></Discovery></CycloneDDS>", range(100)),
        ("<Discovery><ParticipantIndex>7</ParticipantIndex></Discovery>", [7]),
        ("<CycloneDDS/>", []),
    ],
)
def test_the_indices_that_a_file_allows(ports, config, text, indices):
    assert ports(*config(text))["discovery_unicast"] == [7410 + 2 * index for index in indices]


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("<CycloneDDS/>", "ParticipantIndex"),
        (PORTS, "ParticipantIndex"),
        (CYCLONE.replace(">auto<", ">none<"), "ParticipantIndex"),
        (CYCLONE.replace("</Domain>", "<ManySocketsMode>many</ManySocketsMode></Domain>"), "ManySocketsMode"),
        ("<DDSI2Service><Compatibility><ManySocketsMode>true</ManySocketsMode></Compatibility></DDSI2Service>",
         "ManySocketsMode"),
        ("<rtps><builtinTransports>LARGE_DATA</builtinTransports></rtps>", "listening_ports"),
    ],
)  # fmt: skip
def test_no_rules_where_the_kernel_picks(refusal, config, text, setting):
    assert setting in refusal(*config(text), "--firewall", "nftables").rpartition(": ")[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CYCLONE.replace("</Ports>", ""), "line 6: broken XML: mismatched tag: <Ports> of line 4 is not closed"),
        ("<CycloneDDS>\n<Domain Id=5/>", "line 2: broken XML: not well-formed"),
        ("</rtpslens><Ports/>", "line 1: broken XML"),
        (CYCLONE.replace(">9000<", ">9k<"), "line 4: <Base> is '9k'"),
        (CYCLONE.replace(">9000<", ">70000<"), "line 4: <Base> gives an impossible"),
        (CYCLONE.replace("DomainGain", "DomainGian"), "line 4: <DomainGian> is not one of"),
        (CYCLONE.replace(">9000<", ">${RTPSLENS_UNSET}<"), "environment variable RTPSLENS_UNSET"),
        (CYCLONE.replace("> 1 <", ">20<"), "the last index is 19"),
        ("<launch/>", "is not the XML of"),
        ("", "is empty"),
        pytest.param("<a>" * 100, "nested more than", id="deep"),
        pytest.param("<a/>" * 20001, "more than 20000 elements", id="wide"),
        pytest.param(" " * (1 << 21), "larger than 1 MiB", id="large"),
    ],
)
def test_bad_files(refusal, config, text, message):
    assert message in refusal(*config(text))


def test_an_outside_entity_is_not_read(refusal, config, tmp_path):
    (tmp_path / "base").write_text("9000")
    text = f'<!DOCTYPE Ports [\n<!ENTITY base SYSTEM "{tmp_path}/base">]>\n<Ports><Base>&base;</Base></Ports>'
    assert "line 3: broken XML: entities are not expanded" in refusal(*config(text))


def test_analyze_takes_the_file(run, config):
    option = config("<Ports><Base>10000</Base><DomainGain>100</DomainGain><ParticipantGain>4</ParticipantGain></Ports>")
    rows = json.loads(run("analyze", path_of("custom-ports"), *option, "--format", "json").stdout)["participants"]
    assert sorted(row["port_index"] for row in rows) == [0, 1, 3]
    assert rtpslens.read_port_mapping(option[1]) == PortMapping.parse(CUSTOM)


def test_two_mappings_are_not_guessed_between(config):
    _, path = config(f'<Domain Id="1"/><Domain Id="2">{DISCOVERY}</Domain>')
    assert rtpslens.read_port_mapping(path, domain=1) == PortMapping()
    with pytest.raises(rtpslens.InputError, match="2 different port mappings"):
        rtpslens.read_port_mapping(path)


def test_a_client_does_not_listen_on_its_server_s_port(ports, config):
    client = """<participant profile_name="c" is_default_profile="true"><rtps><builtin><discovery_config>
    <discoveryProtocol>CLIENT</discoveryProtocol><discoveryServersList><RemoteServer><metatrafficUnicastLocatorList>
    <locator><udpv4><address>192.168.1.5</address><port>11811</port></udpv4></locator></metatrafficUnicastLocatorList>
    </RemoteServer></discoveryServersList></discovery_config></builtin></rtps></participant>"""
    assert ports(*config(client), "--participants", 2)["discovery_unicast"] == [7410, 7412]


@pytest.mark.parametrize(
    ("settings", "is_auto"),
    [
        ('<Discovery><Peers><Peer address="10.0.0.2"/></Peers></Discovery>', True),
        ("<General><AllowMulticast>false</AllowMulticast></General>", True),
        ("<General><AllowMulticast>asm, ssm</AllowMulticast></General>", True),
        ('<General><Interfaces><NetworkInterface name="a" multicast="false"/></Interfaces></General>', True),
        ('<General><Interfaces><NetworkInterface name="a" allow_multicast="false"/></Interfaces></General>', True),
        ("<General><AllowMulticast>spdp</AllowMulticast></General>", False),
        ("<Discovery><Peers/></Discovery>", False),
        ('<Discovery><ParticipantIndex>none</ParticipantIndex><Peers><Peer address="a"/></Peers></Discovery>', False),
    ],
)
def test_cyclone_11_takes_an_unset_index_as_auto_without_multicast_or_with_peers(ports, config, settings, is_auto):
    found = ports(*config(f'<CycloneDDS><Domain id="any">{settings}</Domain></CycloneDDS>'))
    assert (found["indices"], bool(found["obstacles"])) == ((list(range(100)), False) if is_auto else ([], True))
    assert found["reader_unicast"] == []


def test_the_ports_that_single_vendors_use(run):
    assert "domain 1, OpenDDS's SEDP multicast" in run("ports", 7652).stdout
    assert "domain 0, a Fast DDS Discovery Server" in run("ports", 7402).stdout
    assert "node names" in run("ports", 7001).stdout
    assert "no domain uses it" in run("ports", 7403).stdout


def test_an_assumed_domain_is_named_and_comes_from_ros(ports, config, refusal, monkeypatch):
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    assert "Domain 0 is assumed" in ports("--firewall", "ufw")["notes"][0]
    monkeypatch.setenv("ROS_DOMAIN_ID", "42")
    assert ports()["discovery_multicast"] == [17900] and "ROS_DOMAIN_ID" in ports()["notes"][0]
    assert ports(*config("<participant><rtps/></participant>"))["domains"] == [42]
    assert ports(*config(CYCLONE.replace('Id="5"', 'Id="any"')))["domains"] == [42]
    assert (ports("--domain", 0)["domains"], ports(*config(CYCLONE))["domains"]) == ([0], [5])
    assert not any("assumed" in note for note in ports("--domain", 0)["notes"])
    monkeypatch.setenv("ROS_DOMAIN_ID", "robot")
    assert "ROS_DOMAIN_ID" in refusal()


@pytest.mark.parametrize(
    ("pasted", "named"),
    [
        ("Id=\u201c5\u201d", "curly quotes"),
        ("Id=\u20185\u2019", "curly quotes"),
        ('Id="5\u201d', "curly quotes"),
        ('\u00a0Id="5"', "no-break space"),
    ],
)
def test_xml_from_a_web_page_gets_its_cause_named(refusal, config, pasted, named):
    message = refusal(*config(CYCLONE.replace('Id="5"', pasted)))
    assert named in message and "line 2" in message
