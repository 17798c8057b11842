"""A TCP proxy on loopback, whose connections can be cut or stalled."""

import asyncio
from contextlib import suppress


class Proxy:
    def __init__(self, target_port, port):
        self.target_port, self.port = target_port, port
        self.flowing = asyncio.Event()
        self.flowing.set()
        self.writers = set()

    async def __aenter__(self):
        self.server = await asyncio.start_server(self._connect, "127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_):
        self.server.close()
        self.cut()

    def cut(self):
        for writer in self.writers:
            writer.transport.abort()

    async def stall(self, seconds):
        self.flowing.clear()
        await asyncio.sleep(seconds)
        self.flowing.set()

    async def _connect(self, reader, writer):
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
        except OSError:
            writer.close()
        else:
            await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    async def _pump(self, reader, writer):
        self.writers.add(writer)
        with suppress(OSError):
            while data := await reader.read(1 << 18):
                await self.flowing.wait()
                writer.write(data)
                await writer.drain()
        self.writers.discard(writer)
        writer.close()
