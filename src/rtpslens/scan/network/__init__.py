"""The layers below RTPS: links, tunnels, IP with its fragments, UDP and TCP."""
