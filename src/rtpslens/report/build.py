"""Fills in the report from the model."""

from collections.abc import Iterable

from .. import model, rules, scan
from ..capture import Timeline
from ..common.wording import listed
from ..model.verdicts import Verdict, fast_dds_verdicts
from ..wire import prefixes, ros, vendors
from ..wire.primitives import Locator
from . import records
from .capture import capture_record, cited
from .topics import topic_records


def build_report(system: model.System, timeline: Timeline, scanner: scan.Scanner) -> records.Report:
    number = {life: n for lives in system.by_prefix.values() for n, life in enumerate(lives, 1)}
    judged = rules.judge(system)
    return records.Report(
        schema=records.SCHEMA,
        capture=capture_record(timeline, scanner, system),
        hosts=[
            records.Host(h.id, h.label, h.names, h.addresses, h.machine_ids, h.host_ids, h.evidence)
            for h in system.hosts
        ],
        processes=[
            records.Process(p.id, p.label, p.host.id, p.pid, p.pid_low16, p.program, p.evidence)
            for p in system.processes
        ],
        participants=[_participant(system, life, number[life]) for life in system.lives],
        endpoints=[row for life in system.lives for row in _endpoints(life, number[life])],
        topics=topic_records(system, judged),
        fast_dds_verdicts=[_verdict(v) for v in fast_dds_verdicts(system.lives, system.host_of, system.process_of)],
        findings=[finding(rule, problem, timeline) for rule, problem in judged],
    )


def _subjects(subjects: Iterable[model.Life | model.Endpoint]) -> list[str]:
    return list(dict.fromkeys((s.prefix if isinstance(s, model.Life) else s.guid).hex() for s in subjects))


def finding(rule: str, problem: rules.Problem, timeline: Timeline) -> records.Finding:
    frames, files = cited(problem.frames, timeline)
    subjects = _subjects(problem.subjects)
    return records.Finding(
        rule,
        problem.severity,
        subjects,
        frames,
        files,
        problem.message,
        problem.fix,
        list(problem.details),
        list(problem.effects),
    )


def _locator(life: model.Life, locator: Locator) -> str:
    host_id = prefixes.shared_memory_host_id(locator) if life.vendor_id == vendors.FAST_DDS else None
    return f"shm/{host_id.hex()}:{locator.port}" if host_id else str(locator)


def _participant(system: model.System, life: model.Life, number: int) -> records.Participant:
    data, decoded = life.data, life.decoded
    host, process = system.host_of.get(life), system.process_of.get(life)
    kinds = ("discovery_unicast", "discovery_multicast", "user_unicast", "user_multicast")
    return records.Participant(
        guid_prefix=life.prefix.hex(),
        life=number,
        name=life.name,
        ros_nodes=life.nodes if life.graph else None,
        vendor_id=life.vendor_id.hex(),
        vendor=vendors.name(life.vendor_id),
        version=data.version if data else None,
        domain=life.domain,
        domain_tag=(data.domain_tag or None) if data else None,
        host=host.id if host else None,
        process=process.id if process else None,
        layout=decoded.layout,
        host_id=decoded.host_id.hex() if decoded.host_id else None,
        machine_id=life.machine_id,
        pid=life.pid,
        pid_low16=life.pid_low16,
        random=decoded.random.hex() if decoded.random else None,
        participant_id=decoded.participant_id,
        reuse_counter=decoded.reuse_counter,
        port_index=life.port_index,
        locators={kind: [_locator(life, locator) for locator in getattr(data, kind)] for kind in kinds}
        if data and (data.whole or data.unicast)
        else None,
        lease=life.lease / 1e9 if life.lease else None,
        state=life.state,
        first_seen=system.seconds(life.seen.time),
        last_seen=system.seconds(life.last.time),
        first_frame=scan.split_frame(life.seen.frame)[1],
        messages=life.presence.messages,
        is_tool=life.is_tool,
    )


def _endpoints(life: model.Life, number: int) -> Iterable[records.Endpoint]:
    for _, endpoint in sorted(life.endpoints.items()):
        stream, nothing = endpoint.stream, 0 if endpoint.kind == "writer" else None
        timed = stream is not None and stream.last > stream.first
        yield records.Endpoint(
            guid=endpoint.guid.hex(),
            life=number,
            kind=endpoint.kind,
            topic=endpoint.topic,
            type=endpoint.type,
            ros_topic=ros.ros_topic(endpoint.topic or ""),
            ros_type=ros.ros_type(endpoint.type or ""),
            ros_node=endpoint.node,
            qos=endpoint.qos,
            samples=stream.samples if stream else nothing,
            bytes=stream.size if stream else nothing,
            rate=round((stream.samples - 1) * 1e9 / (stream.last - stream.first), 3) if stream and timed else None,
            removed=endpoint.removed is not None,
        )


def _verdict(verdict: Verdict) -> records.Verdict:
    names = listed(life.label for life in verdict.lives)
    one, several = (
        ("on one host", "on different hosts")
        if verdict.relation == "host"
        else ("in one process", "in different processes")
    )
    says, truth = (one, several) if verdict.same else (several, one)
    message = f"By the {verdict.test}, Fast DDS puts {names} {says}; they are {truth}."
    return records.Verdict(verdict.relation, verdict.test, verdict.same, _subjects(verdict.lives), message)
