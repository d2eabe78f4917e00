"""Every timeout and threshold by which traffic is judged, each with its basis. Times are nanoseconds.

Limits on memory and on work are not here. They stand beside the code that they protect, and in docs/limits.md.
"""

_SECOND = 10**9

# How long is "no answer"? There are three timeouts, for three kinds of question.

#: For a question that is answered at once or repeated quickly: a greeting, a call to a server, a service that has
#: answered before. A peer answers within milliseconds, and every vendor asks at least three times in this long.
ANSWER_TIMEOUT = 2 * _SECOND
#: For a question that is repeated slowly, or whose usual delay is not known. It is longer than any vendor's default
#: period of HEARTBEATs (Fast DDS's is 3 s), so at least two went unmet.
STALL_TIMEOUT = 5 * _SECOND
#: A service's reply that takes this long is worth a note. Many clients wait no longer.
SLOW_REPLY = _SECOND
#: For a peer that is known to be reachable, and may only be busy. While a large system starts, discovery takes seconds,
#: and vendors slow their HEARTBEATs to one in 8 s.
DISCOVERY_TIMEOUT = 10 * _SECOND

# How often is "again and again"?

#: Two requests or two losses can be chance, so a pattern needs three.
LEAST_REPEATS = 3
#: Fewer samples say too little of a flow, of its clock, or of whom it is sent to.
LEAST_SAMPLES = 5
#: A reliable reader that leaves more HEARTBEATs than this unanswered does not take the writer for a match.
UNANSWERED_HEARTBEATS = 5
#: Wi-Fi loses one multicast announcement often, and two in a row now and then.
MISSED_ANNOUNCEMENTS = 3
#: Fewer are enough if samples still go its way. One is enough if its own steady flow ended with its last packet.
MISSED_ANNOUNCEMENTS_IN_USE = 2
#: A participant that goes back to its old locators once may only have got its address back.
LEAST_REVERSALS = 2

# Which break follows from which?

#: The packets that mark the starts of two breaks are sent on different timers. A break can therefore seem to begin
#: this long before the break that it follows from.
ONSET = _SECOND
#: Trouble that begins this soon after its cause has ended may still follow from it, as peers take time to notice.
AFTERMATH = 5 * _SECOND
#: The evidence for a cause can come this long after the break. Linux, for one, reports a failed ARP after 3 s.
EVIDENCE_DELAY = 5 * _SECOND

# Loss.

#: Best effort means that some loss is expected. Below either of these, it is only noted.
FEW_SAMPLES = 3
FEW_SHARE = 0.01
#: A flow is degraded when its reader had to ask again for this share of the samples.
REPAIRED_SHARE = 0.05
#: A control loop notices a sample that is this late. A repair takes a round trip once a HEARTBEAT has come.
SLOW_REPAIR = _SECOND
#: Above this share of a writer's bytes, the link carries resends instead of new data.
STORM_SHARE = 0.2
#: The end of the capture leaves one datagram incomplete, so it takes two to show loss.
LEAST_INCOMPLETE = 2
#: The start and the end of a capture can each cut a datagram.
CUT_BY_THE_CAPTURE = 2
#: A writer whose readers keep up holds fewer samples than this, unless it is durable.
LEAST_BACKLOG = 4
#: A shorter time with no frame at all is ordinary in sparse traffic.
LEAST_SILENCE = _SECOND
#: A large system has thousands of flows, so a pattern of loss must be less likely than this to count as no chance.
PATTERN_BY_CHANCE = 1e-4

# What the capture itself may have missed.

#: Below this chance, frames that the capture lost do not explain that every one of several answers is missing.
MISSED_BY_CHANCE = 1e-3
#: A sample of shared memory may miss this many times as long a series of a writer's samples as it has missed before, or
#: as chance allows.
MISSED_SERIES_MULTIPLE = 2
#: A flow may lose this many times its share of the frames that a capture loses, as bursts overflow a buffer first.
BURSTINESS = 10
#: A packet this close to either end of a capture may have been on its way when that capture started or stopped.
CAPTURE_MARGIN = _SECOND // 2

# Flows that pause, change their pace or end.

#: Samples that all come within this long are one burst, and have no rate.
LEAST_SPAN = _SECOND // 10
#: A silence is a pause once it lasts this many of the writer's periods, and this long. Shorter ones come from a busy
#: scheduler.
PAUSE_PERIODS = 5
LEAST_PAUSE = _SECOND * 3 // 4
#: A flow is steady once it has kept up this many periods, for this long.
STEADY_PERIODS = 8
STEADY_TIME = _SECOND * 9 // 10
#: A timer's gaps are within this factor of its period for this share of the time. Chance events reach half the share.
ON_TIME = 4 / 3
REGULAR_SHARE = 0.6
#: Two seconds of a timer's flow have rates within this factor.
SAME_RATE = 1.08
#: A pace is kept while the rate of each second stays within this factor, and counts once it has been kept this long.
PACE_TOLERANCE = 1.25
LEAST_PACE = 2 * _SECOND
#: A rate that changes by this factor is another pace.
PACE_CHANGE = 1.5
#: A program often ends its timers a moment before a recording ends, and random loss spares a packet now and then. So
#: a flow has stopped only once nothing has come for this long.
LEAST_STOP = 2 * _SECOND
#: An uneven flow has ceased once it is silent for this many times its longest gap, and had this many samples. Samples
#: at random times leave such a silence once in 1,500 flows.
UNEVEN_SILENCE = 3
UNEVEN_SAMPLES = 20
#: A flow that has been silent for this many times as long as it ran was no finished job.
LONG_SILENCE = 10
#: A process that is told to stop may end its timers this long before it says goodbye.
WRITER_SHUTDOWN = 3 * _SECOND
#: A process that is told to stop takes no more samples for about this long before it deletes its reader.
READER_SHUTDOWN = _SECOND
#: A node left early if the others ran on for this long. `ros2 launch` gives its nodes 5 s to stop.
EARLY_EXIT = 6 * _SECOND
#: Packets are delayed by different amounts, so a deadline counts as missed only beyond this multiple of it.
DEADLINE_MARGIN = 1.1
#: A flow is held back by acknowledgements only if it keeps step with them for this many samples, at this period or a
#: longer one. An ordinary acknowledgement comes sooner.
PACED_SAMPLES = 8
PACED_PERIOD = _SECOND // 5
#: By this share of the samples' period, the time to an acknowledgement may differ from it.
PACED_TOLERANCE = 0.02
#: Two writers that start or stop this close together did so at once, and neither took over from the other.
OWNERS_TOGETHER = _SECOND

# Clocks.

#: A writer's stamps show its clock once they have kept one offset for this long. History comes in one burst.
STEADY_CLOCK_TIME = _SECOND // 2
#: A simulator that keeps up runs at 0.95 to 1 times real time. Below this, rates are plainly lower than their settings.
SLOW_SIMULATION = 0.9
#: NTP on a LAN or on Wi-Fi does far better than this.
CLOCK_TOLERANCE = _SECOND // 10
#: A stamp that is always further than this behind the capture's clock may be on another clock.
CLOCK_DOUBT = _SECOND
#: Two writers saw the same step of a clock if they agree on its size this closely.
STEP_AGREEMENT = _SECOND // 4

# Load.

#: Built-in messages a second. Wi-Fi sends multicast at its lowest rate, and is full at about this many.
HEAVY_DISCOVERY = 1000
#: Seconds. A launch is over sooner.
DISCOVERY_STORM_SECONDS = 10
#: Resends or joins for each of those seconds. With fewer, the load is steady housekeeping and no storm.
DISCOVERY_STORM_RESENDS = 10
DISCOVERY_STORM_JOINS = 1
#: Bytes a second: 1 Mbit/s, the lowest rate of Wi-Fi.
HEAVY_MULTICAST = 125_000
#: Nanoseconds a byte: 100 Mbit/s. Fragments that come more slowly are being paced, and the receiver can keep up.
BURST_PACE = 80
#: A shorter wait may only be the time that a large sample takes on the wire.
LEAST_QUEUE = _SECOND // 20
#: A link that drops this share of the samples, with a queue that never empties, is offered more than it can carry.
OVERFLOW_SHARE = 0.1
#: A queue grows over at least this many samples. A clock that is set, or a new route, adds its delay in one step.
QUEUE_RISES = 2
#: A link is full if a writer's fragments take this share of the time. The rest is headers and other traffic.
FULL_LINK_SHARE = 0.8
#: A writer that waits for ARP stands still for most of Linux's three tries, which are a second apart.
LEAST_BLOCK = 2 * _SECOND
#: A blocked `write` returns this soon after the kernel has dropped the packets that filled its socket.
BLOCK_RELEASE = _SECOND // 20
#: A writer that sends only on request is asked for every sample, except for those at the ends of the capture.
PULLED_SHARE = 0.9
#: Wi-Fi holds packets for tens of milliseconds while it sleeps or scans. A busy host's scheduler holds them for less.
DELAY_SPIKE = _SECOND // 50
#: A spike is this many times the usual delay, and it takes this many samples to tell the slowest one in a hundred.
SPIKE_FACTOR, SPIKE_SAMPLES = 10, 100
#: A camera sends an image about this often. A sample that takes as long on its link is noticeably late.
SLOW_TRANSFER = 30 * _SECOND // 1000
#: A program that polls, or that has other work, rarely takes a sample within this time.
BACK_TO_BACK = _SECOND // 500
#: A writer with this share of the bytes to a socket is the one whose bursts fill it.
FILLING_SHARE = 0.9
#: By default Linux keeps this many bytes of IP fragments.
REASSEMBLY_BYTES = 4 << 20
#: That is room for this many, since it charges at least 2 KiB for each full-size one.
REASSEMBLY_FRAGMENTS = 2048
#: It keeps them for this long.
REASSEMBLY_TIME = 30 * _SECOND

#: A file system that is this full has room for only a few more of Fast DDS's participants, if it has Docker's 64 MB.
FULL_PERCENT = 95

# ROS 2.

#: A call is unanswered once it is this many times as old as its service's slowest answer.
SLOWEST_REPLY_MULTIPLE = 3
#: The middleware waits this long for the reader of a reply to match, and then gives the reply up.
REPLY_MATCH_WAIT = _SECOND // 10
#: The nodes of a launch, and the devices that they open, have usually started after this long.
NODE_START = 10 * _SECOND
#: An executor with nothing to do answers within a millisecond or two. On a loaded host, it takes about ten.
SLOW_EXECUTOR = _SECOND // 40
#: The median of this many calls is not set by a node's start, or by one lost packet.
LEAST_CALLS = 5
#: A driver needs a period or two to read and convert what a sensor gives. Samples that are older than this many
#: periods, and than this time, have waited in a queue.
QUEUED_PERIODS, QUEUED_AGE = 3, _SECOND // 5
#: A node that answers its own samples runs as fast as it can: thousands a second, for each sample that another wrote.
LOOP_RATE, LOOP_FACTOR = 1000, 100
#: The usual timeouts of a TF look-up are 0.1 to 0.5 s. A slow transform also has a tenth of the fastest's rate.
SLOW_TRANSFORM_RATE, SLOW_TRANSFORM_FACTOR = 2, 10
#: A node may log the reason for a failure this long after it has reported the failure.
LOG_DELAY = _SECOND // 2
#: Two transforms that alternate for less long may only be changing over.
LEAST_CONFLICT = _SECOND
