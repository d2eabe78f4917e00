"""ROS 2's standard types, and a cheap way to decode a message of one."""

from functools import cache
from importlib import import_module
from typing import Any

from .cdr import Misfit
from .decoder import ROS_ENCODING, Decoder
from .ros import interfaces
from .ros.interfaces import Text
from .ros.standard_services import STANDARD_SERVICES
from .types import Struct, UnusableType

#: A few standard types differ between releases under one name. These are modules of `rosbags.typesys.stores`,
#: the likeliest first.
RELEASES = ("ros2_jazzy", "ros2_lyrical", "ros2_kilted", "ros2_iron", "ros2_humble", "ros2_foxy")
#: What a report needs stands here, so that it need not wait for rosbags and NumPy to load.
_MESSAGES = {
    "action_msgs/msg/GoalInfo": "unique_identifier_msgs/UUID goal_id\nbuiltin_interfaces/Time stamp",
    "builtin_interfaces/msg/Time": "int32 sec\nuint32 nanosec",
    "geometry_msgs/msg/Quaternion": "float64 x\nfloat64 y\nfloat64 z\nfloat64 w",
    "geometry_msgs/msg/Transform": "Vector3 translation\nQuaternion rotation",
    "geometry_msgs/msg/TransformStamped": "std_msgs/Header header\nstring child_frame_id\nTransform transform",
    "geometry_msgs/msg/Vector3": "float64 x\nfloat64 y\nfloat64 z",
    "std_msgs/msg/Header": "builtin_interfaces/Time stamp\nstring frame_id",
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "unique_identifier_msgs/msg/UUID": "uint8[16] uuid",
}
#: These also have constants, or have changed, so a definition for a release comes from rosbags.
_USUAL_MESSAGES = {
    "action_msgs/msg/GoalStatus": "GoalInfo goal_info\nint8 status",
    "action_msgs/msg/GoalStatusArray": "GoalStatus[] status_list",
    "lifecycle_msgs/msg/State": "uint8 id\nstring label",
    "lifecycle_msgs/msg/Transition": "uint8 id\nstring label",
    "lifecycle_msgs/msg/TransitionEvent": (
        "uint64 timestamp\nTransition transition\nState start_state\nState goal_state"
    ),
    "rcl_interfaces/msg/Parameter": "string name\nParameterValue value",
    "rcl_interfaces/msg/ParameterEvent": (
        "builtin_interfaces/Time stamp\nstring node\n"
        "Parameter[] new_parameters\nParameter[] changed_parameters\nParameter[] deleted_parameters"
    ),
    "rcl_interfaces/msg/ParameterValue": (
        "uint8 type\nbool bool_value\nint64 integer_value\nfloat64 double_value\nstring string_value\n"
        "byte[] byte_array_value\nbool[] bool_array_value\nint64[] integer_array_value\nfloat64[] double_array_value\n"
        "string[] string_array_value"
    ),
    "rcl_interfaces/msg/SetParametersResult": "bool successful\nstring reason",
    "rcl_interfaces/msg/Log": (
        "builtin_interfaces/Time stamp\nuint8 level\nstring name\nstring msg\nstring file\nstring function\nuint32 line"
    ),
}


def _rosbags_text(name: str, release: str) -> Text | None:
    definition = import_module(f"rosbags.typesys.stores.{release}").FIELDDEFS.get(name)
    if definition is None:
        return None

    def spelled(node: Any) -> str:
        form, detail = node
        if form.name == "NAME":
            return str(detail)
        inner, size = detail
        if form.name == "BASE":
            return f"{inner}<={size}" if size else str(inner)
        return f"{spelled(inner)}[{size if form.name == 'ARRAY' else f'<={size}' if size else ''}]"

    constants, fields = definition
    lines = [f"{kind} {constant}={value}" for constant, kind, value in constants]
    return Text("\n".join(lines + [f"{spelled(node)} {field}" for field, node in fields]))


def text_of(name: str, release: str | None = None) -> Text | None:
    """Return the definition of a standard message, or of a part of a standard service.

    Without a release, it is the usual one, and may lack its constants.
    """
    if lines := _MESSAGES.get(name) or (release is None and _USUAL_MESSAGES.get(name)):
        return Text(lines)
    interface = interfaces.interface_of(name)
    if interface in STANDARD_SERVICES:
        return interfaces.split_interface(STANDARD_SERVICES[interface], interface).get(name)
    if "/action/" in name and name.endswith(("_SendGoal_Response", "_GetResult_Request")):  # alike in all actions
        return interfaces.split_interface("---\n---", interface).get(name)
    texts = (_rosbags_text(name, each) for each in ([release] if release else RELEASES[:2]))
    return next(filter(None, texts), None) if "/msg/" in name else None


def all_names() -> list[str]:
    """Return the names of Jazzy's and Lyrical's messages, and of the parts of the standard services."""
    services = [name + part for name in STANDARD_SERVICES for part in interfaces.PARTS["srv"]]
    stores = (import_module(f"rosbags.typesys.stores.{release}") for release in RELEASES[:2])
    return [*dict.fromkeys(name for store in stores for name in store.FIELDDEFS), *services]


@cache
def message_type(name: str) -> Struct:
    """Return a standard type by a name such as `std_msgs/msg/Header`."""
    if (text := text_of(name)) is None:
        raise UnusableType(f"{name} is not a standard type")
    return interfaces.parse_message(text, name, message_type)


@cache
def _decoder(name: str) -> Decoder:
    return Decoder(message_type(name), ROS_ENCODING)


@cache
def _prefix_decoder(fields: str) -> Decoder:
    return Decoder(interfaces.parse_message(Text(fields), "rtpslens/msg/Prefix", message_type), ROS_ENCODING)


def decode(name: str, payload: bytes, skip: int = 0, only: tuple[str, ...] | None = None) -> dict[str, Any] | None:
    """Decode a message of a standard type, or only some of its members. None if it does not fit.

    `skip` is the size of the header that some vendors put before a service's messages.
    """
    try:
        return _decoder(name).decode(payload, dict.fromkeys(only, True) if only else True, skip=skip)
    except Misfit:
        return None


def decode_prefix(fields: str, payload: bytes, skip: int = 0) -> dict[str, Any] | None:
    """Decode the first members of a message, given as .msg text, whatever follows them."""
    try:
        return _prefix_decoder(fields).decode(payload, skip=skip, whole=False)
    except Misfit:
        return None
