"""How vendors mark the ends of RTPS messages in a TCP stream."""

from construct import Const, Int16ul, Int32ub, Int32ul, Struct

#: Fast DDS puts this before each message. `length` includes it. Logical port 0 carries control messages, not RTPS.
#: It is in the sender's byte order, with no flag to say which.
FastDdsTcpHeader = Struct("magic" / Const(b"RTCP"), "length" / Int32ul, "checksum" / Int32ul, "logical_port" / Int16ul)

#: Cyclone has no outer header. Its first submessage is of this kind, and holds the whole message's length as a u32.
CYCLONE_MESSAGE_LENGTH = 0x81

#: Connext puts this before each message, or before a control message. The first byte of `length` holds flags, and the
#: rest counts the body.
ConnextTcpHeader = Struct("length" / Int32ub, "magic" / Const(b"\xdd\x54\xdd\x55"))
#: This and a u32 may stand between that header and the body, and are not counted in the length.
CONNEXT_CHECKSUM_MARK = b"CRC2"
