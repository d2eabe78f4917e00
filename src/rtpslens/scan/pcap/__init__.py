"""The records of pcap and pcapng files."""
