"""The report page in a real browser. Every test also fails on a console error or a request."""

import pytest

from browser import CHROMIUM, chromium
from fleet import fleet
from recordings import path_of, pcap, report_of
from simulation import Network

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser, run, tmp_path):
    tab, complaints, requests = browser.new_page(offline=True), [], []
    tab.set_default_timeout(10_000)
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    tab.on("request", lambda request: requests.append(request.url))
    output = tmp_path / "report.html"

    def opened(capture, name="capture.pcap"):
        if isinstance(capture, Network):
            (tmp_path / name).write_bytes(pcap(capture.capture()))
            capture = tmp_path / name
        assert run("analyze", capture, "--format", "html", "-o", output).exit_code == 0
        tab.goto(output.as_uri())
        return tab

    yield opened
    tab.close()
    assert (complaints, requests) == ([], [output.as_uri()])


def column(tab, table, number=1):
    return tab.locator(f"{table} tbody td:nth-child({number})").all_text_contents()


def test_a_finding_opens_to_its_packets_and_a_field_to_its_bytes(opened):
    tab, finding = opened(path_of("qos-mismatch")), report_of("qos-mismatch").findings[0]
    assert tab.inner_text("h1") == "6 errors, 2 warnings"
    tab.click("#finding-0 > summary")
    assert [int(line.split()[0]) for line in tab.locator("#finding-0 .packet").all_inner_texts()] == finding.frames
    tab.click("#finding-0 .packet > summary")
    tab.click(".tree >> text=Magic")
    assert bytes.fromhex("".join(tab.locator(".bytes .marked").all_inner_texts())) == b"RTPS"


def test_links_lead_from_the_map_to_a_topic_a_participant_and_a_finding(opened):
    tab = opened(path_of("qos-mismatch"))
    tab.click(".arrow.broken >> text=/topic_7 (type) >> nth=-1")
    assert tab.inner_text("dialog h2") == "/topic_7"
    assert sorted(column(tab, "dialog", 2)) == ["reader", "writer"]
    tab.click("dialog td >> text='a'")
    assert "host id 016d" in tab.inner_text("dialog .meanings")
    tab.click("dialog >> text=type-mismatch")
    assert not tab.is_visible("dialog")
    assert tab.is_visible("#finding-0 .packet")


def test_a_prefix_stands_beside_those_most_like_it(opened):
    tab = opened(path_of("id-reuse"))
    rows = tab.locator("#prefixes tr")
    assert rows.locator(".octets").all_text_contents()[:3] == [f"010f5ccb545a420604000{n}00" for n in range(3)]
    assert rows.nth(1).locator(".differs.reuse-counter").all_inner_texts() == ["01"]
    tab.select_option("#prefixes select", "participant-0")
    assert "observer" in rows.first.inner_text()


def test_names_that_are_markup_stay_text(opened):
    name = "</script><img src=x onerror=alert(1)>\"'&amp;{{7*7}}\x1b[2J\u202e\\N"
    visible, network = name.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e"), Network()
    properties = {"fastdds.physical_data.host": name, "fastdds.physical_data.process": name}
    a, b = (network.participant(ip, name=name, properties=properties).live(0, 3) for ip in ("10.0.0.1", "10.0.0.2"))
    a.endpoint(1, 0x103, name, to=b, type_name=name, reliable=False).send(2, a.data(0x103, 1), to=b, user=True)
    b.endpoint(1, 0x104, name, to=a, type_name=name)
    tab = opened(network, "<img src=y>.pcap")
    tab.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    tab.wait_for_selector(".panes")
    assert visible in tab.text_content(".tree")
    assert visible in tab.text_content(".message")
    assert column(tab, "#topics") == column(tab, "#topics", 2) == [visible]
    tab.click(".box.participant")
    assert tab.inner_text("dialog h2") == visible
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)
    assert not {"\x1b", "\u202e"} & set(tab.text_content("html"))


def test_a_fleet_of_500_participants_and_5000_endpoints(opened):
    tab = opened(fleet(50))
    assert tab.inner_text("#endpoints .count") == "1 to 25 of 5000"
    tab.click("#endpoints >> text=Next")
    assert tab.inner_text("#endpoints .count") == "26 to 50 of 5000"
    tab.fill("#endpoints input", "ROBOT17_arm/ reader")
    assert column(tab, "#endpoints") == [f"/robot17_arm/out{n}" for n in range(5)]

    tab.click("#participants th >> text=Participant")
    assert column(tab, "#participants")[::10] == ["robot0_arm", "robot1_arm", "robot2_arm"]
    tab.click("#participants th >> text='To'")
    tab.click("#participants th >> text='To'")
    assert column(tab, "#participants", 8)[:7] == ["expired"] * 6 + ["alive"]

    assert tab.locator(".life:visible").count() == tab.locator(".life.expired").count() == 6
    tab.uncheck("#lifetimes input")
    assert tab.locator(".life:visible").count() == 500

    assert tab.locator("figure:visible .arrow.broken").count() == 9
    tab.click("figure:visible .box.host:has-text('10.0.42.10')")
    assert tab.locator("figure:visible .box.participant").count() == 10
    tab.select_option("#map select", label="All hosts")
    assert not tab.locator("figure:visible .box.participant").count()
