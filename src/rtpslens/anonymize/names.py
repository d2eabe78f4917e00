"""Stand-ins for names. Each has the length of its original, so that no packet changes its size.

A name is enciphered word by word, and each letter by the letters before it in its word. So names that share a word or
the start of one still do: a node and its services, a namespace and its topics, a pattern and the partitions it matches.
"""

import re
import string
from functools import lru_cache
from os.path import commonprefix

from ..model.identity.hosts import STOCK_HOST_NAMES
from ..wire import ros, vendors
from .key import Key

#: Velocity commands come in bursts, which the rules on rates tell by this name.
_VELOCITY = b"cmd_vel"
_WORD = re.compile(_VELOCITY + rb"|[A-Za-z0-9\x80-\xff]+")
_HEX_ID = re.compile(rb"[0-9a-f]{16,}")
_ALPHABETS = (string.ascii_lowercase.encode(), string.ascii_uppercase.encode(), string.digits.encode())

#: The parts of ROS 2 names that every system has.
_ROS_SEGMENTS = {
    name.rpartition("/")[2].encode()
    for name in (*ros.COMMON_TOPICS, ros.TF_TOPIC, ros.STATIC_TF_TOPIC, *ros.STOCK_SERVICES, *ros.LIFECYCLE_NAMES)
} | {b"clock", b"_action", b"_service_event", b"_buf", b"_buf_cpu"}
_ROS_STEM = re.compile(rb"_ros2cli(_daemon)?|launch_ros|transform_listener_impl|_(?=.)|")
#: The packages of those topics' types.
_ROS_PACKAGES = re.compile(
    rb"(rcl_interfaces|rmw_dds_common|type_description_interfaces|lifecycle_msgs|action_msgs|tf2_msgs|rosgraph_msgs)::"
)
_ROS_TYPE = re.compile(
    rb"(\w+)(::(?:msg|srv|action)::dds_::)(\w+?)((?:_SendGoal|_GetResult)?(?:_Request|_Response|_Event|_FeedbackMessage)?_)"
)
_STOCK_NAMES = {name.encode() for name in (*STOCK_HOST_NAMES, *ros.TOOL_PROGRAMS)} | {
    name.encode() for vendor in vendors.KNOWN for name in (*vendor.stock_names, *vendor.services.participant_names)
}
_STOCK_TYPES = tuple(start.encode() for vendor in vendors.KNOWN for start in vendor.services.types)


class Names:
    """Gives stand-ins for names.

    With `keeps_topics`, the names of topics, types and nodes are not changed. Otherwise only the names in `kept`
    stay.
    """

    def __init__(self, key: Key, keeps_topics: bool, kept: set[bytes]) -> None:
        self._key, self._keeps_topics, self._kept = key, keeps_topics, kept
        self._slips: dict[bytes, bytes] = {}
        self._word = lru_cache(1 << 14)(self._enciphered)

    def _enciphered(self, word: bytes) -> bytes:
        if _HEX_ID.fullmatch(word):
            return self._key.draw("id", word, len(word)).hex().encode()[: len(word)]
        stand_in = bytes(self._letter(word[:index], letter) for index, letter in enumerate(word))
        return self._word(stand_in) if stand_in in _ROS_SEGMENTS or stand_in in _STOCK_NAMES else stand_in

    def _letter(self, before: bytes, letter: int) -> int:
        """Return the stand-in for a letter.

        It is the next letter in a shuffled alphabet, whose order depends on the letters before this one.
        """
        alphabet = next((alphabet for alphabet in _ALPHABETS if letter in alphabet), None)
        if alphabet is None:  # a byte of a character beyond ASCII
            return _ALPHABETS[0][self._key.draw("letter", before + bytes([letter]), 1)[0] % 26]
        draws = memoryview(self._key.draw("letters", before, 4 * len(alphabet))).cast("I")
        order = [letter for _, letter in sorted(zip(draws, alphabet, strict=True))]
        return order[order.index(letter) - 1]

    def _words(self, name: bytes) -> bytes:
        return _WORD.sub(lambda word: word[0] if word[0] == _VELOCITY else self._word(word[0]), name)

    def _recorded(self, stand_in: bytes, name: bytes) -> bytes:
        self._key.record("names", stand_in.decode(errors="replace"), name.decode(errors="replace"))
        return stand_in

    def plain(self, name: bytes) -> bytes:
        """The name of a host, a program, a participant, a partition or an enclave."""
        return name if name in _STOCK_NAMES else self._recorded(self._words(name), name)

    def ros_name(self, name: bytes) -> bytes:
        """The name of a ROS 2 node, namespace, topic or service."""
        if self._keeps_topics:
            return name
        if name in self._slips:
            return self._slips[name]
        segments = name.split(b"/")
        stand_ins = []
        for before, segment in zip([b"", *segments], segments, strict=False):
            if segment in _ROS_SEGMENTS or (
                before == b"_action" and segment.decode(errors="replace") in ros.ACTION_PARTS
            ):
                stand_ins.append(segment)
            else:
                stem = _ROS_STEM.match(segment)
                assert stem
                stand_ins.append(stem[0] + self._words(segment[stem.end() :]))
        return self._recorded(b"/".join(stand_ins), name)

    def keep_slip(self, meant: bytes, slipped: bytes) -> None:
        """Give a misspelt ROS 2 name a stand-in that differs from the right name's stand-in in the same way."""
        if meant.count(b"/") != slipped.count(b"/"):  # a missing namespace survives as it is
            return
        stand_in = self.ros_name(meant)
        if meant.lower().replace(b"_", b"") == slipped.lower().replace(b"_", b""):
            letters = iter(stand_in.replace(b"_", b""))
            result = bytes(byte if byte == ord("_") else next(letters) for byte in slipped)
        else:
            start = len(commonprefix([meant, slipped]))  # noqa: RUF071
            end = len(meant) - len(commonprefix([meant[start:][::-1], slipped[start:][::-1]]))  # noqa: RUF071
            # Letters that were swapped keep their stand-ins. Any other gets one that differs from those.
            known = dict(zip(meant[start:end], stand_in[start:end], strict=True))
            fresh = min(set(_ALPHABETS[0]) - set(known.values()))
            middle = slipped[start : len(slipped) - len(meant) + end]
            result = stand_in[:start] + bytes(known.get(letter, fresh) for letter in middle) + stand_in[end:]
        cased = (
            bytes([new]).upper() if bytes([old]).isupper() else bytes([new]).lower()
            for old, new in zip(slipped, result, strict=True)
        )
        self._slips[slipped] = self._recorded(b"".join(cased), slipped)

    def topic(self, name: bytes) -> bytes:
        text = name.decode("latin-1")
        if self._keeps_topics or name in self._kept or text == ros.GRAPH_TOPIC:
            return name
        if (ros_name := ros.ros_topic(text)) is None:
            return self.plain(name)
        start = text.index("/")
        return name[:start] + self.ros_name(ros_name.encode("latin-1")) + name[start + len(ros_name) :]

    def type(self, name: bytes) -> bytes:
        if self._keeps_topics or name in self._kept or _ROS_PACKAGES.match(name) or name.startswith(_STOCK_TYPES):
            return name
        if parts := _ROS_TYPE.fullmatch(name):
            package, middle, message, ending = parts.groups()
            return self._recorded(self._words(package) + middle + self._words(message) + ending, name)
        return self.plain(name)
