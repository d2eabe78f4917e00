"""How vendors mark the ends of RTPS messages in a TCP stream."""

from construct import Const, Int16ul, Int32ul, Struct

#: Fast DDS puts this before each message. `length` includes it. Logical port 0 carries control messages, not RTPS.
#: It is in the sender's byte order, with no flag to say which.
FastDdsTcpHeader = Struct("magic" / Const(b"RTCP"), "length" / Int32ul, "checksum" / Int32ul, "logical_port" / Int16ul)

#: Cyclone has no outer header. Its first submessage is of this kind, and holds the whole message's length as a u32.
CYCLONE_MESSAGE_LENGTH = 0x81
