"""The report page in Chromium and in Firefox. Every test also fails on a console error or a request."""

from importlib.metadata import version
from itertools import pairwise

import pytest

from browser import PROGRAMS, running
from fleet import fleet
from recordings import CAPTURES, path_of, pcap, report_of
from simulation import Network


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    if not PROGRAMS[request.param]:
        pytest.skip(f"{request.param} is not installed")
    if request.param == "firefox" and version("playwright").split(".")[:2] >= ["1", "65"]:
        pytest.skip("Firefox ESR needs the Playwright that requirements-dev.txt pins")
    with running(request.param) as started:
        yield started


@pytest.fixture
def opened(browser, run, tmp_path):
    tab, complaints, requests = browser.new_page(offline=True), [], []
    tab.set_default_timeout(10_000)
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    output = tmp_path / "report.html"

    def opened(capture, name="capture.pcap", link="", width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        if isinstance(capture, Network):
            (tmp_path / name).write_bytes(pcap(capture.capture()))
            capture = tmp_path / name
        assert run("analyze", capture, "--format", "html", "-o", output).exit_code == 0
        tab.goto(output.as_uri() + link)
        return tab

    yield opened
    tab.close()
    assert (complaints, set(requests) - {output.as_uri()}) == ([], set())


def ros2(name):
    return CAPTURES / "ros2" / f"{name}.pcap.zst"


def facts(tab):
    return dict(zip(*(tab.locator(f"dialog {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


def focused(tab):
    return tab.evaluate("document.activeElement.textContent")


def address(tab):
    return tab.evaluate("location.hash")


def wait_for_address(tab, link):
    """A dialog tells of its closing a moment later."""
    waiting = """async (link) => {
      for (let n = 0; n < 500 && location.hash !== link; n++) await new Promise((go) => setTimeout(go, 20));
    }"""
    tab.evaluate(waiting, link)
    assert address(tab) == link


def find(tab, name):
    tab.fill("nav input", name)
    tab.keyboard.press("Enter")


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
    tab.click("dialog td >> text='a' >> nth=0")
    assert "host id 016d" in tab.inner_text("dialog .meanings")
    tab.click("dialog >> text=type-mismatch")
    assert not tab.is_visible("dialog")
    assert tab.inner_text(".finding[open] > summary b") == "type-mismatch"
    assert tab.is_visible(".finding[open] .packet")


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
    assert tab.inner_text("dialog h2").startswith(visible)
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
    tab.uncheck("#timeline input")
    assert tab.locator(".life:visible").count() == 500

    assert tab.locator("figure:visible .arrow.broken").count() == 9
    tab.click("figure:visible .box.host:has-text('10.0.42.10')")
    assert tab.locator("figure:visible .box.participant").count() == 10
    tab.select_option("#map select", label="All hosts")
    assert not tab.locator("figure:visible .box.participant").count()


def test_sheets_show_rates_and_a_troubled_topic_leads_to_its_finding(opened):
    tab = opened(ros2("kill9-respawn"))
    find(tab, "/robot1/lidar")
    assert (tab.inner_text("dialog .kind"), facts(tab)["Writes"].split(", ")[-1]) == ("node", "10.0 Hz")
    tab.click("dialog dd a:has-text('/robot1/scan')")
    assert facts(tab)["Rate"] == "10.0 Hz"
    tab.click("dialog .cited a")  # the finding is about the participant, and not about this topic's endpoints
    assert tab.is_visible("#finding-0 .fix")


def test_a_link_in_the_address_opens_and_back_retraces_each_step(opened):
    tab = opened(path_of("qos-mismatch"), link="#topic-3")
    topic = tab.inner_text("dialog h2")
    assert topic == report_of("qos-mismatch").topics[3].title
    tab.click("dialog dd a")
    participant = tab.inner_text("dialog h2")
    tab.keyboard.press("Escape")
    wait_for_address(tab, "")
    for title in (participant, topic):
        tab.go_back()
        assert tab.is_visible("dialog") and tab.inner_text("dialog h2") == title
    assert focused(tab) == participant


@pytest.mark.parametrize(
    ("words", "proof", "content"),
    [("Reliability: offered", "PID_RELIABILITY", b"\x1a\0"), ("type-mismatch", "PID_TYPE_NAME", b"\x07\0")],
)
def test_the_field_that_proves_a_finding_is_open_and_marked(opened, words, proof, content):
    tab = opened(path_of("qos-mismatch"))
    finding = tab.locator(".finding", has_text=words).first
    finding.locator("summary").first.click()
    finding.locator(".packet > summary").first.click()
    assert finding.locator(".tree .marked").inner_text().startswith(proof)
    assert finding.locator(".tree .marked + *").is_visible()
    assert bytes.fromhex("".join(finding.locator(".bytes .marked").all_inner_texts())).startswith(content)


def test_the_keyboard_reaches_values_and_keeps_its_place(opened):
    tab = opened(path_of("qos-mismatch"))
    tab.focus("#topics td a")
    topic = focused(tab)
    tab.keyboard.press("Enter")
    assert tab.evaluate("document.activeElement.id") == "sheet-title"
    tab.keyboard.press("Escape")
    assert tab.evaluate("document.activeElement.closest('section').id") == "topics" and focused(tab) == topic
    tab.keyboard.press("Enter")
    tab.press("dialog .cited a", "Enter")
    assert tab.evaluate("document.activeElement.matches('.finding[open] > summary')")
    tab.press(".finding[open] .packet > summary", "Enter")
    tab.focus(".tree .proof")
    tab.keyboard.press("Tab")
    assert focused(tab).startswith("parameterId")
    tab.keyboard.press("ArrowDown")
    assert focused(tab).startswith("parameterLength")
    assert tab.locator(".bytes .marked").count() == 2


def test_on_a_phone_the_plots_labels_can_be_read(opened):
    tab = opened(ros2("kill9-respawn"), width=390)
    boxes = [label.bounding_box() for label in tab.locator(".axis text:visible").all()]
    assert len(boxes) >= 3 and all(box["height"] >= 11 for box in boxes)
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))
    assert tab.evaluate("document.documentElement.scrollWidth === document.documentElement.clientWidth")


def test_on_a_laptop_no_table_is_cut(opened):
    tab = opened(ros2("onehost-kilted"))
    tab.check("#endpoints input[type=checkbox]")
    for name in ("", "/robot1/camera", "/robot1/navigate"):
        if name:
            find(tab, name)
            assert tab.locator("dialog tbody tr").count()
        assert tab.evaluate("[...document.querySelectorAll('.card.wide')].every((e) => e.scrollWidth <= e.clientWidth)")
        tab.keyboard.press("Escape")


def test_every_fix_is_printed(opened):
    tab = opened(path_of("qos-mismatch"))
    assert not tab.locator(".fix:visible").count()
    # Firefox's driver cannot emulate a printer, so the rules for print are turned on for the screen.
    media = "[...document.styleSheets[0].cssRules].find((rule) => rule.media?.mediaText === 'print').media"
    tab.evaluate(f"{media}.mediaText = 'all'")
    assert tab.evaluate("[...document.querySelectorAll('.fix')].filter((e) => e.checkVisibility()).length") == 8


def test_no_arrow_is_drawn_over_the_name_of_a_host_or_a_process(opened):
    tab = opened(ros2("tf-two-parents"), link="#map-0")
    covering = """(name) => {
      name.scrollIntoView({block: "center"});
      const {x, y, width, height} = name.getBoundingClientRect();
      const points = [...Array(Math.floor(width)).keys()].map((step) => [x + step + 0.5, y + height / 2]);
      return points.filter((point) => !name.parentNode.contains(document.elementFromPoint(...point))).length;
    }"""
    assert [name.evaluate(covering) for name in tab.locator("figure:visible .box.name text").all()] == [0] * 5


def test_an_arrow_opens_to_the_topics_that_it_only_counts(opened):
    tab = opened(fleet(1, 2, 12))
    tab.click("figure:visible >> text=and 4 more >> nth=0")
    assert len(column(tab, "dialog")) == 7 + 4


def test_a_fix_shows_code_and_namesakes_are_told_apart(opened):
    tab = opened(ros2("tf-two-parents"))
    assert "`" not in "".join(tab.locator(".finding").all_text_contents())
    assert "ros2 run tf2_tools view_frames" in tab.locator(".fix code").all_text_contents()
    chips = opened(path_of("id-reuse")).locator("#finding-0 .chips a").all_text_contents()
    assert chips == ["worker id 4", "worker id 4, reuse 1", "worker id 4, reuse 2"]


def test_the_search_finds_every_kind_of_name(opened):
    tab = opened(ros2("tf-two-parents"))
    assert "/robot1/localizer" not in column(tab, "#participants")  # it stands behind "+1"
    names = {"localizer": "node", "robot1/base_link": "TF frame", "reset_odom": "service", "rt/robot1/scan": "topic"}
    for name, kind in {**names, "/robot1/navigate": "action", "10.193.31.11": "host"}.items():
        find(tab, name)
        assert tab.inner_text("dialog .kind") == kind
        tab.keyboard.press("Escape")
    assert "it has 2 parents" in tab.inner_text("#tf")


def test_calls_are_listed_and_stock_services_wait_to_be_asked_for(opened):
    tab = opened(ros2("service-never"))
    assert column(tab, "#calls", 5).count("unanswered") == 2
    assert column(tab, "#services") == ["/robot1/reset_odom", "/robot1/navigate", "/robot1/lidar/set_parameters"]
    tab.fill("#services input[type=search]", "viewer get_parameters")
    assert column(tab, "#services") == ["/viewer/get_parameters"]
    assert "/robot1/reset_odom" in tab.text_content("figure:visible .arrow.broken")


def test_an_open_finding_is_in_the_address_and_a_closed_sheet_goes_back_to_it(opened):
    tab = opened(path_of("qos-mismatch"))
    tab.click("#finding-2 > summary")
    assert address(tab) == "#finding-2"
    tab.click("#finding-2 .chips a")
    assert address(tab).startswith("#topic-")
    tab.click("dialog button:has-text('Close')")
    wait_for_address(tab, "#finding-2")
    assert tab.is_visible("#finding-2 .fix")
    tab.click("#finding-2 > summary")
    assert address(tab) == ""


def test_the_timeline_marks_troubled_delivery_and_gives_each_finding_a_row(opened):
    tab, report = opened(path_of("qos-mismatch")), report_of("qos-mismatch")
    assert tab.locator(".lane .trouble.failed").count() == sum(topic.status == "failed" for topic in report.topics) > 0
    rows = [mark.bounding_box()["y"] for mark in tab.locator(".lane .mark[href^='#finding-'] rect").all()]
    assert len(set(rows)) == len(rows) == len(report.findings)
    tab = opened(CAPTURES / "dds" / "link-bad.pcap.zst")
    assert tab.locator(".lane", has_text="Tracks").locator(".trouble.degraded").count()


def test_a_killed_process_is_not_alive_and_its_sheets_say_so(opened):
    tab = opened(ros2("kill9"))
    assert sorted(column(tab, "#participants", 8)) == ["disposed", "silent"]
    for name in ("/robot1/lidar", "pid 24975", "10.1.135.10"):
        find(tab, name)
        assert tab.inner_text("dialog dd .silent").startswith("silent. ")
        assert "participant-silent" in tab.inner_text("dialog .cited")
        tab.keyboard.press("Escape")
    find(tab, "10.1.86.11")
    assert not tab.locator("dialog dd .silent, dialog .cited").count()


def test_a_nodes_sheet_has_its_own_rate_on_a_shared_topic(opened):
    tab = opened(ros2("tf-two-parents"))
    [everyone] = [
        rate for name, rate in zip(*(column(tab, "#topics", n) for n in (1, 7)), strict=True) if name == "/tf"
    ]
    find(tab, "/robot1/base")
    [own] = [row for row in tab.locator("dialog tr").all_text_contents() if row.startswith("/tf") and "Hz" in row]
    assert everyone.endswith(" Hz") and everyone not in own and "20.0 Hz" in own


def test_the_search_finds_guids_and_words_and_closes_when_it_is_left(opened):
    tab, report = opened(path_of("qos-mismatch")), report_of("qos-mismatch")
    endpoint = report.endpoints[0]
    guid, octets = endpoint.guid, bytes.fromhex(endpoint.guid)
    logged = octets[:12].hex(".") + "|" + ".".join(f"{octet:x}" for octet in octets[12:])
    by_words = ":".join(f"{int(guid[at : at + 8], 16):x}" for at in range(0, 32, 8))
    for typed in (guid, logged, by_words):
        tab.fill("nav input", typed)
        assert tab.locator("#results a").count() == 1 and f"{endpoint.kind} of" in tab.inner_text("#results a")
    tab.fill("nav input", octets[:12].hex(".", 4))
    assert tab.locator("#results a").first.inner_text().endswith("participant")
    tab.fill("nav input", "offered durability")
    assert tab.locator("#results a").first.inner_text().startswith("qos-incompatible")
    tab.click("h1", position={"x": 5, "y": 5})
    assert not tab.is_visible("#results")
    tab.click("nav input")
    tab.click("#results a")
    assert "Durability" in tab.inner_text(".finding[open] .message")


def test_on_a_phone_names_marked_bytes_and_close_are_in_view(opened):
    def is_in_view(selector):
        box = tab.locator(selector).first.bounding_box()
        return 0 <= box["x"] <= 390 - box["width"] and 0 <= box["y"] <= 800 - box["height"]

    tab = opened(path_of("qos-mismatch"), link="#finding-1", width=390)
    tab.click("#finding-1 .packet > summary")
    tab.wait_for_selector(".bytes .marked")
    assert is_in_view(".bytes .marked") and is_in_view(".tree .marked")
    tab.evaluate("document.querySelector('#prefixes').scrollIntoView()")
    assert is_in_view("#prefixes td a")
    tab.evaluate("document.querySelector('#topics').scrollIntoView()")
    tab.evaluate("document.querySelector('#topics .wide').scrollLeft = 1000")
    assert is_in_view("#topics td a")
    tab.click("#participants td a")
    assert tab.evaluate(
        "(document.querySelector('dialog').scrollTop = 5000, document.querySelector('dialog').scrollTop)"
    )
    assert is_in_view("dialog form button")
