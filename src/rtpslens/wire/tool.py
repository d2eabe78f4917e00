"""How the participant that `--ask` makes is known in any capture."""

#: The whole USER_DATA of its announcement. ROS 2 ignores a participant whose user data names no enclave.
USER_DATA = b"rtpslens=ask;"


def is_tool(user_data: bytes) -> bool:
    return user_data == USER_DATA
