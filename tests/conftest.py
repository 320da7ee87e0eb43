import csv
import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from qcnode.analyses.site import Site
from qcnode.app.archive import Archive
from qcnode.inference.models import Models
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import dixon, made_up
from qcnode.simulation.scanner import WATER_FAT, Protocol
from tests.support.certificates import make_certificates
from tests.support.postgres import Postgres
from tests.support.tools import unavailable

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("QCNODE_TEST_DATA", ""))
    if not (folder / "dicom.tar.xz").exists():
        unavailable("QCNODE_TEST_DATA does not name the folder of real images")
    return folder


@pytest.fixture(scope="session")
def cases(real_data, tmp_path_factory):
    """The folder of real DICOM cases."""
    folder = tmp_path_factory.mktemp("cases")
    with tarfile.open(real_data / "dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dicom"


@pytest.fixture(scope="session")
def expectations(cases):
    with (cases / "cases.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def models():
    return Models()


@pytest.fixture(scope="session")
def site(models):
    return Site(models)


@pytest.fixture(scope="session")
def whole_body():
    """Stacks from the neck down, water then fat for each of four stations, and the true values."""
    return dixon(Protocol(channels=WATER_FAT, pixel_mm=3.2, slice_mm=8, station_mm=340), seed=3)


@pytest.fixture(scope="session")
def dixon_files(whole_body, tmp_path_factory):
    return write_study(whole_body[0], made_up("dixon"), tmp_path_factory.mktemp("dixon"))


@pytest.fixture
def archive():
    with Archive() as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))
