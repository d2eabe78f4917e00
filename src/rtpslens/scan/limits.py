"""The scanner's limits and time windows. Times are nanoseconds."""

import cython
from cython import longlong as i64

SECOND = cython.declare(cython.const[i64], 10**9)
FOREVER = cython.declare(cython.const[i64], 1 << 62)

#: A capture record or pcapng block. Wireshark stops at 262,144 bytes for a packet; offloaded TCP can pass that.
MAX_RECORD = cython.declare(cython.const[i64], 16 << 20)
#: A discovery sample, which must be held whole to be decoded. User samples are only counted, at any size.
MAX_DISCOVERY_SAMPLE = cython.declare(cython.const[i64], 4 << 20)
#: The bytes held for all unfinished discovery samples together.
MAX_HELD = cython.declare(cython.const[i64], 32 << 20)
#: IP datagrams being reassembled at once.
MAX_OPEN_DATAGRAMS = cython.declare(cython.const[i64], 256)
#: Fragmented samples of one writer that are unfinished at once.
MAX_OPEN_SAMPLES = cython.declare(cython.const[i64], 512)
#: TCP directions that carry RTPS at once, and one message in any of them.
MAX_TCP_STREAMS = cython.declare(cython.const[i64], 16384)
MAX_TCP_MESSAGE = cython.declare(cython.const[i64], 16 << 20)
#: Separate runs of sequence numbers in one set.
MAX_RANGES = cython.declare(cython.const[i64], 16384)
#: GUID prefixes, and records of each other kind (sockets, writers, their destinations, reader-writer pairs).
MAX_PREFIXES = cython.declare(cython.const[i64], 50_000)
MAX_FLOWS = cython.declare(cython.const[i64], 2_000_000)
#: Past either of these, the oldest participants that have ended are forgotten.
CROWD_OF_PREFIXES = cython.declare(cython.const[i64], 10_000)
CROWD_OF_FLOWS = cython.declare(cython.const[i64], 200_000)
#: Tunnels inside tunnels.
MAX_DEPTH = cython.declare(cython.const[i64], 8)
#: Frames kept as evidence of one thing.
EVIDENCE = cython.declare(cython.const[i64], 8)

#: A mirror port or a bridge repeats a packet within microseconds. DDS repeats an announcement after 100 ms at least.
COPY_WINDOW_ONE_POINT = cython.declare(i64, SECOND // 20)
#: Without an IP id, DDS's own repeats look like copies. The quickest, Connext's, are a millisecond apart.
COPY_WINDOW_UNNUMBERED = cython.declare(i64, SECOND // 4000)
#: Between two capture points there is also the network's delay, and what is left of their clocks' difference.
COPY_WINDOW = cython.declare(i64, SECOND)
#: The fragments of a datagram leave together. Waiting longer risks joining them to a later one with the same IP id.
FRAGMENT_TIMEOUT = cython.declare(i64, 3 * SECOND)
SWEEP = cython.declare(i64, SECOND // 2)
#: Packets are never out of order by this much, so an interface whose time goes back further had its clock set.
REORDERING = cython.declare(i64, SECOND // 2)
#: A stamp this far before the last one's may be where another capture was appended.
SETBACK = cython.declare(i64, SECOND // 50)
#: A file whose time goes back more often than this is read in its own order, and not as parts that were appended.
SETBACKS_FOLLOWED = 64
