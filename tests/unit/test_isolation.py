import os
import signal

import pytest

from qcnode.domain.errors import UnreadableError
from qcnode.imaging.isolation import Sandbox


def test_a_crash_in_the_sandbox_is_an_error_and_the_next_call_works():
    sandbox = Sandbox()
    with pytest.raises(UnreadableError, match="crashes the decoder"):
        sandbox.run(signal.raise_signal, signal.SIGKILL)
    assert sandbox.run(os.getppid) == os.getpid()
