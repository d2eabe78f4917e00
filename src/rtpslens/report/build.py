"""Fills in the report from the model."""

from collections.abc import Iterable

from .. import model, rules, scan
from ..capture import Timeline
from ..common.wording import listed
from ..model.contrasts.restarts import predecessors
from ..model.identity.fast_dds_tests import FastDdsVerdict, fast_dds_verdicts
from ..wire import prefixes, ros, vendors
from ..wire.primitives import Locator
from . import records
from .capture import MOST_FRAMES, capture_record, cited
from .ros import log_records, node_event_records, node_records, service_records, transform_records
from .timing import bandwidth_records, event_records, measures
from .topics import topic_records


def build_report(system: model.System, timeline: Timeline, scanner: scan.Scanner) -> records.Report:
    number = {
        participant: n for participants in system.by_prefix.values() for n, participant in enumerate(participants, 1)
    }
    judged, replaced = rules.judge(system), predecessors(system)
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
        participants=[
            _participant(system, participant, number[participant], replaced.get(participant))
            for participant in system.participants
        ],
        endpoints=[
            row for participant in system.participants for row in _endpoints(system, participant, number[participant])
        ],
        topics=topic_records(system, judged),
        fast_dds_verdicts=[
            _verdict(v) for v in fast_dds_verdicts(system.participants, system.host_of, system.process_of)
        ],
        findings=[finding(rule, problem, timeline) for rule, problem in judged],
        bandwidth=bandwidth_records(system),
        events=event_records(system),
        nodes=node_records(system, number),
        services=service_records(system),
        transforms=transform_records(system),
        logs=log_records(system),
        node_events=node_event_records(system),
    )


def _subjects(subjects: Iterable[model.Participant | model.Endpoint]) -> list[str]:
    return list(dict.fromkeys(subject.hex for subject in subjects))


def finding(rule: str, problem: rules.Problem, timeline: Timeline) -> records.Finding:
    evidence = sorted(problem.evidence[:MOST_FRAMES])
    frames, files = cited((item.frame for item in evidence), timeline)
    return records.Finding(
        rule=rule,
        severity=problem.severity,
        subjects=_subjects(problem.subjects),
        frames=frames,
        files=files,
        message=problem.message,
        fix=problem.fix,
        details=list(problem.details),
        effects=list(problem.effects),
        start=None if problem.start is None else timeline.seconds(problem.start),
        end=None if problem.end is None else timeline.seconds(problem.end),
        proofs=[item.proves for item in evidence],
        fields=[item.field for item in evidence],
        lowered_from=problem.lowered_from,
        doubt=problem.doubt,
    )


def _locator(participant: model.Participant, locator: Locator) -> str:
    host_id = prefixes.shared_memory_host_id(locator) if participant.vendor_id == vendors.FAST_DDS else None
    return f"shm/{host_id.hex()}:{locator.port}" if host_id else str(locator)


def _participant(
    system: model.System, participant: model.Participant, number: int, predecessor: model.Participant | None
) -> records.Participant:
    data, decoded = participant.data, participant.decoded
    host, process = system.host_of.get(participant), system.process_of.get(participant)
    kinds = ("discovery_unicast", "discovery_multicast", "user_unicast", "user_multicast")
    return records.Participant(
        guid_prefix=participant.prefix.hex(),
        life=number,
        name=participant.name,
        ros_nodes=participant.nodes if participant.nodes or participant.ros.has_graph else None,
        vendor_id=participant.vendor_id.hex(),
        vendor=vendors.name(participant.vendor_id),
        version=data.version if data else None,
        domain=participant.domain,
        domain_tag=(data.domain_tag or None) if data else None,
        host=host.id if host else None,
        process=process.id if process else None,
        layout=decoded.layout,
        host_id=decoded.host_id.hex() if decoded.host_id else None,
        machine_id=participant.machine_id,
        pid=participant.pid,
        pid_low16=participant.pid_low16,
        random=decoded.random.hex() if decoded.random else None,
        participant_id=decoded.participant_id,
        reuse_counter=decoded.reuse_counter,
        port_index=participant.port_index,
        locators={kind: [_locator(participant, locator) for locator in getattr(data, kind)] for kind in kinds}
        if data and (data.whole or data.unicast)
        else None,
        lease=participant.lease / 1e9 if participant.lease else None,
        state=participant.state,
        first_seen=system.seconds(participant.seen.time),
        last_seen=system.seconds(participant.last.time),
        first_frame=scan.split_frame(participant.seen.frame)[1],
        messages=participant.stats.messages,
        is_tool=participant.is_tool,
        title=participant.title,
        replaces=predecessor.prefix.hex() if predecessor else None,
    )


def _masked(expression: str) -> str:
    from ..wire.masking import masked_expression  # few captures have a content filter

    return masked_expression(expression)


def _endpoints(system: model.System, participant: model.Participant, number: int) -> Iterable[records.Endpoint]:
    """Yield a participant's endpoints.

    The vendor's own endpoints are listed only if they are on an application's topic.
    """
    for entity, endpoint in sorted(participant.all_endpoints.items()):
        if entity in participant.stock_endpoints and endpoint.topic not in system.topics:
            continue
        data = endpoint.data
        writer_state, nothing = endpoint.writer_state, 0 if endpoint.kind == "writer" else None
        yield records.Endpoint(
            guid=endpoint.hex,
            life=number,
            kind=endpoint.kind,
            topic=endpoint.topic,
            type=endpoint.type,
            ros_topic=ros.ros_topic(endpoint.topic or ""),
            ros_type=ros.ros_type(endpoint.type or ""),
            ros_node=endpoint.node,
            qos=endpoint.qos,
            samples=writer_state.samples if writer_state else nothing,
            bytes=writer_state.size if writer_state else nothing,
            removed=endpoint.removed is not None,
            content_filter=_masked(data.content_filter) if data and data.content_filter else None,
            ownership_strength=data.ownership_strength if data else None,
            **measures(system, [endpoint]),
        )


def _verdict(verdict: FastDdsVerdict) -> records.Verdict:
    names = listed(participant.label for participant in verdict.participants)
    one, several = (
        ("on one host", "on different hosts")
        if verdict.relation == "host"
        else ("in one process", "in different processes")
    )
    says, truth = (one, several) if verdict.same else (several, one)
    message = f"By the {verdict.test}, Fast DDS puts {names} {says}; they are {truth}."
    return records.Verdict(verdict.relation, verdict.test, verdict.same, _subjects(verdict.participants), message)
