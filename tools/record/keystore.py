"""Throw-away DDS Security keystores, and a Fast DDS program to use them. Needs openssl, g++ and libfastrtps-dev."""

import shutil
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

from lab import Host

_NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
_CA_CONFIG = (
    "[ca]\ndefault_ca=c\n[c]\ndatabase=index\nnew_certs_dir=.\npolicy=p\nrand_serial=yes\n[p]\ncommonName=supplied\n"
)
_GOVERNANCE = """<dds><domain_access_rules><domain_rule><domains><id>0</id></domains>
<allow_unauthenticated_participants>false</allow_unauthenticated_participants>
<enable_join_access_control>true</enable_join_access_control>
<discovery_protection_kind>{0}</discovery_protection_kind><liveliness_protection_kind>{0}</liveliness_protection_kind>
<rtps_protection_kind>{0}</rtps_protection_kind>
<topic_access_rules><topic_rule><topic_expression>*</topic_expression>
<enable_discovery_protection>true</enable_discovery_protection>
<enable_liveliness_protection>true</enable_liveliness_protection>
<enable_read_access_control>true</enable_read_access_control>
<enable_write_access_control>true</enable_write_access_control>
<metadata_protection_kind>NONE</metadata_protection_kind><data_protection_kind>NONE</data_protection_kind>
</topic_rule></topic_access_rules></domain_rule></domain_access_rules></dds>"""
_PERMISSIONS = """<dds><permissions><grant name="all"><subject_name>CN={0}</subject_name>
<validity><not_before>2020-01-01T00:00:00</not_before><not_after>2037-01-01T00:00:00</not_after></validity>
<allow_rule><domains><id>0</id></domains><publish><topics><topic>*</topic></topics></publish></allow_rule>
<default>DENY</default></grant></permissions></dds>"""


def _openssl(folder: Path, arguments: str) -> None:
    subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)


class Keystore:
    """A CA. By default it has the name that sros2 gives every one."""

    def __init__(self, owner: Host, name: str = "sros2CA") -> None:
        self.folder = owner.files / "ca"
        self.folder.mkdir()
        (self.folder / "index").touch()
        (self.folder / "ca.cnf").write_text(_CA_CONFIG)
        _openssl(self.folder, f"req -x509 {_NEW_KEY} -keyout ca.key -out ca.pem -subj /CN={name} -days 30")
        self.program, source = self.folder / "secured", Path(__file__).with_name("secured.cpp")
        subprocess.run(["g++", source, "-o", self.program, "-lfastrtps", "-lfastcdr", "-pthread"], check=True)

    def start(
        self,
        host: Host,
        seconds: int,
        protection: str = "SIGN",
        valid_for: int = 86400,
        signer: "Keystore | None" = None,
    ) -> None:
        """Give a host an identity, and start a participant with it. Another CA may be the `signer` of its documents."""
        own = host.files / "enclave"
        own.mkdir()
        shutil.copy(self.folder / "ca.pem", own)
        signer = signer or self
        shutil.copy(signer.folder / "ca.pem", own / "signer.pem")
        end = datetime.now(timezone.utc) + timedelta(seconds=valid_for)
        _openssl(own, f"req -new {_NEW_KEY} -keyout key.pem -out request.pem -subj /CN={host.name}")
        signing = (
            f"ca -batch -notext -config ca.cnf -cert ca.pem -keyfile ca.key -md sha256 -enddate {end:%y%m%d%H%M%S}Z"
        )
        _openssl(self.folder, f"{signing} -in {own}/request.pem -out {own}/cert.pem")
        documents = {"governance": _GOVERNANCE.format(protection), "permissions": _PERMISSIONS.format(host.name)}
        for name, text in documents.items():
            (own / name).write_text(text)
            _openssl(
                signer.folder, f"smime -sign -text -signer ca.pem -inkey ca.key -in {own / name} -out {own / name}.p7s"
            )
        host.start(self.program, seconds, own)
