"""What the listener and the sender have in common."""

import logging

from pynetdicom import AE, _config

from qcnode.domain.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID

VERIFICATION = "1.2.840.10008.1.1"

# pynetdicom's log quotes data sets, and repeats what we say in plainer words.
_config.LOG_HANDLER_LEVEL = "none"
logging.getLogger("pynetdicom").propagate = False


def application_entity(ae_title: str) -> AE:
    entity = AE(ae_title)
    entity.implementation_class_uid = IMPLEMENTATION_UID
    entity.implementation_version_name = IMPLEMENTATION_NAME
    return entity
