"""Rules on identities, clocks and risks, which stop no topic by themselves."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "machine-id-cloned",
    "host-id-changed",
    "clock-step",
    "clock-skew",
    "messages-lost",
    "burst-over-buffer",
    "needless-multicast",
    "shm-unverified",
    "ephemeral-domain-ports",
    "participant-id-reused",
)
