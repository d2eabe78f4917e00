"""The metrics, and the files in deploy/ against a real Prometheus."""

import json
import re
import subprocess
import time
from collections import Counter

import pytest

from namespaces import RTPSLENS, needs, two_hosts
from recordings import CAPTURES, frames_of, path_of, pcap, report_of
from rtpslens.watch import metrics, watcher
from simulation import Network
from watching import sensor, watched

DEPLOY = CAPTURES.parent / "deploy"


class Recorded(metrics.Metrics):
    """Serves nothing, and keeps each set of values that it would have served."""

    def _publish(self):
        super()._publish()
        samples = (sample for family in self.collect() for sample in family.samples)
        values = {(sample.name.removeprefix("rtpslens_"), *sample.labels.values()): sample.value for sample in samples}
        vars(self).setdefault("history", []).append(values)


@pytest.fixture
def history_of(monkeypatch):
    monkeypatch.setattr(metrics, "serve", lambda address, registry: None)

    def history_of(capture):
        watched(capture, metrics=(recorded := Recorded("")))
        return recorded.history

    return history_of


def test_counters_count_each_sample_once_across_analyses(history_of, monkeypatch):
    monkeypatch.setattr(watcher, "WINDOW_STEP", 7 * 10**9)
    history, report = history_of(path_of("ros2/hiccups")), report_of("ros2/hiccups")
    odom = next(topic for topic in report.topics if topic.ros_name == "/odom")
    assert history[-1]["topic_samples_total", "/odom", "0"] == odom.samples
    assert history[-1]["topic_bytes_total", "/odom", "0"] == odom.bytes
    assert history[-1]["events_total", "rate-changed", "info"] == 4
    assert history[-1]["frames_total",] == report.capture.frames
    assert history[3]["topic_rate_hertz", "/odom", "0"] == pytest.approx(20, rel=0.05)
    assert history[3]["topic_status", "/odom", "0", "ok"] == 1
    assert max(values.get(("topic_longest_gap_seconds", "/odom", "0"), 0) for values in history) == pytest.approx(
        0.85, abs=0.01
    )


def test_losses_and_calls_are_the_reports(history_of):
    last = history_of(path_of("lossy-link"))[-1]
    lost = {topic.title: topic.lost for topic in report_of("lossy-link").topics if topic.lost}
    assert (
        {key[1]: value for key, value in last.items() if key[0] == "topic_lost_samples_total" and value} == lost != {}
    )
    assert (
        history_of(path_of("ros2/service-never"))[-1]["calls_total", "service", "/robot1/reset_odom", "0", "unanswered"]
        >= 1
    )


def test_a_node_is_alive_until_it_dies_and_its_restart_adds_no_series(history_of, short_windows):
    network = sensor(100, dies=21)
    network.participant("10.0.0.1", name="lidar").announce(80, 80.1).live(81, 100, 2)
    history = history_of(network)[1:]
    alive = "".join(str(int(values["node_alive", "lidar", "0"])) for values in history)
    assert re.fullmatch("1+0+1+", alive)
    assert [key for key in history[-1] if key[0] == "node_alive"] == [
        key for key in history[0] if key[0] == "node_alive"
    ]


def test_the_number_of_series_is_bounded(history_of, short_windows, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_SERIES", 20)
    network = Network()
    for number in range(60):
        job = (
            network.participant("10.0.0.1", name=f"job{number}")
            .announce(number * 4)
            .endpoint(number * 4, 0x103, f"t{number}")
        )
        job.dispose(number * 4 + 3)
    last = history_of(network)[-1]
    assert max(Counter(key[0] for key in last).values()) == 20
    assert ("node_alive", "job59", "0") in last and ("node_alive", "job0", "0") not in last


#: For each alert: series on which it must fire at the 40th minute. None must fire on the healthy values.
_FIRING = {
    "RtpslensDown": {'up{job="rtpslens"}': ("1x40", "1x30 0x10")},
    "DdsFaultOpen": {'rtpslens_open_findings{severity="warning"}': ("0x40", "0x39 1")},
    "DdsFaultRecurs": {'rtpslens_events_total{rule="rate-changed"}': ("1x40", "1+1x40")},
    "DdsTopicBroken": {'rtpslens_topic_status{status="stopped"}': ("_x40", "1x40")},
    "DdsSamplesLost": {
        "rtpslens_topic_lost_samples_total": ("0+1x40", "0+10x40"),
        "rtpslens_topic_samples_total": ("0+100x40",) * 2,
    },
    "RosNodeGone": {"rtpslens_node_alive": ("0x25 1x2 0x13", "1x35 0x5")},
    "RosCallsFail": {'rtpslens_calls_total{outcome="aborted"}': ("0x40", "0x35 1x5")},
    "RtpslensDropsFrames": {"rtpslens_dropped_frames_total": ("5x40", "0x35 9x5")},
    "RtpslensCannotSave": {"rtpslens_save_failures_total": ("0x40", "0x35 1x5")},
}


@needs("promtool")
def test_each_alert_fires_on_its_fault_and_not_on_health(tmp_path):
    rules = DEPLOY / "prometheus-alerts.yml"
    assert set(re.findall(r"alert: (\w+)", rules.read_text())) == set(_FIRING)
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values[fires]} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)',
                    "eval_time": "40m",
                    "exp_samples": [{"labels": "{}", "value": fires}],
                }
            ],
        }
        for alert, series in _FIRING.items()
        for fires in (0, 1)
    ]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": tests}))
    result = subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yml"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_deployed_files_name_only_metrics_that_exist():
    text = (DEPLOY / "prometheus-alerts.yml").read_text() + (DEPLOY / "grafana-dashboard.json").read_text()
    assert set(re.findall(r"rtpslens_(\w+)", text)) <= set(metrics.METRICS)
    assert set(re.findall(r"`rtpslens_(\w+)`", (DEPLOY.parent / "docs/watch.md").read_text())) == set(metrics.METRICS)


@needs("prometheus", "promtool", "ss")
def test_a_real_prometheus_scrapes_alerts_and_answers_the_dashboard(tmp_path):
    job = {"job_name": "rtpslens", "static_configs": [{"targets": ["127.0.0.1:9464"]}]}
    every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    settings = {"global": every, "rule_files": [str(DEPLOY / "prometheus-alerts.yml")], "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
    frames = frames_of("ros2/service-never")
    with two_hosts(patience=300) as (host, _):
        watch = host.start(*RTPSLENS, "watch", "-", "--metrics", 9464, stdin=subprocess.PIPE)
        watch.stdin.buffer.write(pcap([frame for frame in frames if frame.time < frames[0].time + 13.2]))
        watch.stdin.flush()
        places = f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"
        server = host.start("prometheus", *places, "--web.listen-address=127.0.0.1:9090", stderr=subprocess.DEVNULL)

        def answer(query):
            """Ask until there is an answer. The watchdog ends the wait by killing the server."""
            while server.poll() is None:
                result = host.run("promtool", "query", "instant", "-o", "json", "http://127.0.0.1:9090", query)
                if result.returncode == 0 and (series := json.loads(result.stdout)):
                    return series
                assert "bad_data" not in result.stderr, query
                time.sleep(0.5)
            raise AssertionError(f"no answer to {query}")

        (alert,) = answer('ALERTS{alertname="DdsFaultOpen",alertstate="firing"}')
        assert (alert["metric"]["rule"], alert["metric"]["severity"]) == ("service-unanswered", "warning")
        assert answer('rtpslens_node_alive{node="/mission"} == 1')
        for panel in json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]:
            query = re.sub(r"\$instance|\$topic", ".*", panel["targets"][0]["expr"])
            assert answer(query.replace("$__rate_interval", "1m"))
        assert "127.0.0.1:9464" in host.run("ss", "-ltn").stdout
        scrape = "import http.client as h; c = h.HTTPConnection('127.0.0.1:9464'); c.request('GET', '/metrics')"
        scrape += "; print(c.getresponse().read().decode(), end='')"
        check = host.run("promtool", "check", "metrics", input=host.run(RTPSLENS[0], "-c", scrape, check=True).stdout)
        assert check.returncode == 0, check.stderr
        second = host.run(*RTPSLENS, "watch", path_of("healthy"), "--metrics", 9464)
        assert second.returncode == 2 and "Address already in use" in second.stderr
