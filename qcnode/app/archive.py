"""The demo's archive: it takes whatever is sent to it on loopback, and keeps that in memory."""

import socket
from typing import Self

from pydicom import Dataset
from pynetdicom import AE, AllStoragePresentationContexts, evt

from qcnode.settings.peers import Destination


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Archive:
    def __init__(self, port: int | None = None) -> None:
        self.objects: list[Dataset] = []
        self.destination = Destination(name="archive", ae_title="ARCHIVE", port=port or free_port())
        self.entity = AE(self.destination.ae_title)
        self.entity.supported_contexts = AllStoragePresentationContexts
        self.entity.add_supported_context("1.2.840.10008.1.1")

    def __enter__(self) -> Self:
        address = self.destination.host, self.destination.port
        self.entity.start_server(
            address, block=False, evt_handlers=[(evt.EVT_C_STORE, self.on_store)]
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.entity.shutdown()

    def on_store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.objects.append(dataset)
        return 0x0000
