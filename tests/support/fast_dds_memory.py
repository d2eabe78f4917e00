"""Files laid out as Fast DDS's shared-memory transport lays them out, for what a real one cannot be made to do."""

import os
import struct

NODES_AT, DATA_AT = 128, 1024


class FakePort:
    NODE_AT, RING_AT, CELLS_AT = 104, 400, 512

    def __init__(self, folder, number, cells=8, abi=5):
        self.path, self.cells, self.written = folder / f"fastdds_port{number}", cells, 0
        self.path.write_bytes(bytes(self.CELLS_AT + 20 * cells))
        (folder / f"{self.path.name}_el").touch()
        self.put(self.NODE_AT + 12, struct.pack("=III12xI", self.CELLS_AT, self.RING_AT, number, cells))
        self.put(300, f"port_node_abi{abi}\0".encode())
        self.put(self.RING_AT, struct.pack("=III", 0, cells, cells))
        self.set_listeners(1)

    def put(self, place, content):
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), content, place)

    def set_listeners(self, count):
        self.put(self.NODE_AT + 24, struct.pack("=I", count))
        self.put(self.NODE_AT + 44, struct.pack("=I", 1))

    def move_pointer(self):
        self.written += 1
        laps, cell = divmod(self.written, self.cells)
        self.put(self.RING_AT, struct.pack("=I", laps % 2 << 31 | cell))

    def fill_cell(self, descriptor):
        self.put(self.CELLS_AT + 20 * ((self.written - 1) % self.cells) + 4, descriptor)


class FakeSegment:
    """It has one buffer, so each message replaces the one before."""

    put = FakePort.put

    def __init__(self, folder, segment_id=b"\x01\x02\x03\x04\x05\x06\x07\x08"):
        self.id, self.path, self.validity = segment_id, folder / f"fastdds_{segment_id.hex()}", 0
        self.path.write_bytes(bytes(4096))

    def write(self, message):
        """Return the message's descriptor."""
        self.validity += 1
        self.put(NODES_AT, struct.pack("=QII", self.validity, len(message), DATA_AT))
        self.put(DATA_AT, message)
        return self.id + struct.pack("=II", NODES_AT, self.validity)

    def send(self, message, *ports):
        descriptor = self.write(message)
        for port in ports:
            port.move_pointer()
            port.fill_cell(descriptor)
