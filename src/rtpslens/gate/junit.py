"""JUnit XML: a test case for each capture."""

from xml.etree import ElementTree

from ..common.terminal import printable
from .cases import Case


def junit(cases: list[Case]) -> str:
    """Return the XML. It cannot hold control characters even as entities, so captured text goes in escaped."""
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(case.status == "failed" for case in cases)),
        "errors": str(sum(case.status == "unreadable" for case in cases)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="rtpslens")
    for case in cases:
        test = ElementTree.SubElement(suite, "testcase", classname="rtpslens", name=printable(case.name))
        if case.failures:
            tag = "error" if case.status == "unreadable" else "failure"
            failure = ElementTree.SubElement(test, tag, message=printable(case.failures[0]))
            failure.text = "\n".join(map(printable, case.failures))
        lines = [f"{f.heading}, frames {f.frames}: {f.message} Fix: {f.fix}" for f in case.findings]
        lines += [outcome.text for outcome in case.expectations]
        if lines or case.notes:
            ElementTree.SubElement(test, "system-out").text = "\n".join(map(printable, [*case.notes, *lines]))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
