"""How the names of members start in filters and columns."""

ROS_PREFIX, DATA_PREFIX, KEY_PREFIX = PREFIXES = "ros.msg.", "dds.data.", "dds.key."
#: What `rtpslens fields` says of each.
MEANINGS = {
    ROS_PREFIX: "A member of a ROS 2 message, as in `ros.msg.header.frame_id`. Each array element is an occurrence",
    DATA_PREFIX: "A member of a sample of any type, as in `dds.data.track[0].x`",
    KEY_PREFIX: "A key member of a sample, of a dispose or of an unregister, as in `dds.key.id`",
}
