"""Rules on identities, clocks and risks, which stop no topic by themselves."""

RULES = (
    "burst-over-buffer",
    "clock-skew",
    "clock-step",
    "ephemeral-domain-ports",
    "host-id-changed",
    "machine-id-cloned",
    "messages-lost",
    "needless-multicast",
    "participant-id-reused",
    "shm-full",
    "shm-unverified",
)
